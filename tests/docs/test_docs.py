"""Runs every Python block of the README and the manual, and every docstring example."""

import doctest
import importlib
import os
import pkgutil
import re
import subprocess
import sys

import pytest

import hypothesis_classes
import iwal_exact
from tests.manual import PAGES, ROOT, name_of, python_blocks, run_page

MODULES = [
    module.name
    for package in (hypothesis_classes, iwal_exact)
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    if not module.name.endswith("__main__")
]


@pytest.mark.parametrize("page", [p for p in PAGES if python_blocks(p)], ids=name_of)
def test_examples_run_and_print_what_they_say(page, tmp_path):
    run_page(page, tmp_path)


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor, if any, of each link that stays in the project."""
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_every_page_and_figure_is_linked():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    files = set((ROOT / "docs").rglob("[!.]*.*"))
    assert files - linked == set()


def test_docstring_examples():
    names = {**vars(hypothesis_classes), **vars(iwal_exact)}
    results = [doctest.testmod(importlib.import_module(m), extraglobs=names) for m in MODULES]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


def test_the_reference_lists_every_public_name():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/reference/api.md").read_text("utf-8")))
    public = ["hypothesis_classes", "iwal_exact", *(m for m in MODULES if "._" not in m)]
    names = {name for module in public for name in importlib.import_module(module).__all__}
    learners = iwal_exact.ActiveLearner, iwal_exact.PoolLearner
    members = {name for each in learners for name in dir(each) if not name.startswith("_")}
    assert (names | members) - listed == set()


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["-m", "examples.judge_models"], r"boosting: (certified|refuted) after \d+ labels"),
    ],
)
def test_examples_run_without_data(arguments, printed):
    environment = {k: v for k, v in os.environ.items() if k != "IWAL_EXACT_DATA"}
    command = [sys.executable, *arguments]
    done = subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, check=True
    )
    assert "generated data" in done.stderr
    assert re.search(printed, done.stdout)
