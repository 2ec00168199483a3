"""Every Python block of a released manual still runs. Its fixtures are never edited."""

import pytest

from tests.manual import PAGES, ROOT, name_of, python_blocks, run_page

RELEASED = sorted((ROOT / "tests" / "fixtures").glob("manual-*/*.txt"))


def runs_elsewhere(page):
    """Whether the present manual, or a frozen page after this one, opens with the same blocks."""
    # A block depends on those before it, so only the same opening of a page is the same run.
    blocks, later = python_blocks(page), [other for other in RELEASED if other > page]
    others = [*PAGES, *later] if page in RELEASED else PAGES
    return any(python_blocks(other)[: len(blocks)] == blocks for other in others)


@pytest.mark.parametrize(
    "page", [page for page in RELEASED if not runs_elsewhere(page)], ids=name_of
)
def test_released_examples_run_and_print_what_they_say(page, tmp_path):
    run_page(page, tmp_path)


@pytest.mark.parametrize(("release", "counts"), [("122389e", (10, 33)), ("2aa4d25", (20, 43))])
def test_no_released_block_is_lost(release, counts):
    blocks = [python_blocks(page) for page in RELEASED if page.parent.name == f"manual-{release}"]
    assert (len(blocks), sum(map(len, blocks))) == counts


def test_a_broken_promise_fails(tmp_path):
    page = tmp_path / "page.txt"
    page.write_text("```python\nprint(1 + 1)  # prints: 3\n```\n")
    assert not runs_elsewhere(page)
    with pytest.raises(AssertionError, match="promises '3'"):
        run_page(page, tmp_path)
