"""Every Python block of the last release's manual still runs. Its fixtures are never edited."""

import pytest

from tests.fixtures import FIXTURES
from tests.manual import PAGES, name_of, python_blocks, run_page

RELEASED = sorted((FIXTURES / "manual-8ff3b70").glob("*.txt"))


def runs_elsewhere(page):
    """Whether a page of the present manual opens with the same blocks."""
    # A block depends on those before it, so only the same opening of a page is the same run.
    blocks = python_blocks(page)
    return any(python_blocks(other)[: len(blocks)] == blocks for other in PAGES)


@pytest.mark.parametrize(
    "page", [page for page in RELEASED if not runs_elsewhere(page)], ids=name_of
)
def test_released_examples_run_and_print_what_they_say(page, tmp_path):
    run_page(page, tmp_path)


def test_no_released_block_is_lost():
    blocks = [python_blocks(page) for page in RELEASED]
    assert (len(blocks), sum(map(len, blocks))) == (23, 50)


def test_a_broken_promise_fails(tmp_path):
    page = tmp_path / "page.txt"
    page.write_text("```python\nprint(1 + 1)  # prints: 3\n```\n")
    assert not runs_elsewhere(page)
    with pytest.raises(AssertionError, match="promises '3'"):
        run_page(page, tmp_path)
    page.write_text("```python\nprint(1 + 1)\n```\n```output\n3\n```\n")
    with pytest.raises(AssertionError, match="nothing printed"):
        run_page(page, tmp_path)
