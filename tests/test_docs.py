"""The manual's examples run, and print what the manual says that they print."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
#: A block of Python and, if one follows at once, a block of its output.
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\s*^```text\n(.*?)^```$)?", re.M | re.S)
SEPARATOR = "-- the end of an example --"


def lines(text):
    return [line.rstrip() for line in text.strip("\n").splitlines()]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_page_s_examples_print_what_it_shows(page, tmp_path, environment):
    examples = EXAMPLE.findall(page.read_text("utf-8"))
    shutil.copy(ROOT / "tests/data/watermelon.csv", tmp_path)
    script = tmp_path / "page.py"
    script.write_text("".join(f"{code}print({SEPARATOR!r})\n" for code, _ in examples), "utf-8")
    # A process of its own, since an example may patch scikit-learn.
    run = subprocess.run(
        [sys.executable, "-X", "utf8", script],
        cwd=tmp_path,
        env=environment | {"MPLBACKEND": "Agg"},
        capture_output=True,
        encoding="utf-8",
    )
    assert run.returncode == 0, run.stderr
    outputs = run.stdout.split(SEPARATOR)[:-1]
    for (code, shown), printed in zip(examples, outputs, strict=True):
        assert not shown or lines(printed) == lines(shown), code


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        if target.suffix == ".md":  # the tests of a wheel have no source beside them
            assert target.exists(), name
            assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
