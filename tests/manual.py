"""The manual's pages, and a runner for their Python blocks."""

import contextlib
import io
import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run_page(page, folder):
    """Run the blocks as one script; each must print what its ``# prints:`` comments say.

    A block marked ``output`` must be all that one of them printed.
    """
    outputs = []
    script = ModuleType("__main__")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "__main__", script)  # so that the page's own classes pickle
        patch.chdir(folder)
        patch.setenv("MPLBACKEND", "Agg")
        for block in python_blocks(page):
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(compile(block, page.name, "exec"), vars(script))
            printed = output.getvalue()
            for promised in re.findall(r"# prints: (.*)", block):
                assert promised in printed, f"{page.name} promises {promised!r}, not {printed!r}"
            outputs.append(printed)
    for shown in re.findall(r"^```output\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        assert shown in outputs, f"{page.name} shows {shown!r}, which nothing printed"
