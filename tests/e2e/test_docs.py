"""The README and docs/ name only pages, headings, options and demos that exist."""

import re

import pytest
from program import ROOT, run

pytestmark = pytest.mark.unsanitized
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```.*?^```", re.S | re.M)
# Those of other programs that stand by themselves in a page's text.
FOREIGN = {
    "my-pod-died.md": {"--output-directory"},
    "runs.md": {"--lr", "--remat", "--run-name", "--resume"},
    "jobs.md": {"--runtime_metric_service_port"},
    "questions.md": {"--tensor-parallel-size", "--force", "--zone", "--quiet"},
    "usage.md": {"--streaming", "--rate", "--process", "--list_metrics", "--metric", "--filter"},
}


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    for target in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page)):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def arguments(page):
    """What follows `tputop` in an example, and each span of code that starts with an option."""
    spans = re.findall(r"`([^`]+)`", prose(page))
    lines = "\n".join(FENCED.findall(page.read_text(encoding="utf-8"))).splitlines()
    for text in spans + lines:
        found = re.search(r"^(?=--\w)([^|]*)|(?<![\w/])tputop ([^|#&]*)", text)
        if found:
            yield re.sub(r"'[^']*'| -- .*", "", found[1] or found[2] or "")


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        (page.name, target.name, anchor)
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(PAGES[0])}


def test_every_option_and_demo_exists(tmp_path):
    known = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", run(tmp_path, "--help").stdout, re.M))
    demos = re.findall(r"^\S+", run(tmp_path, "--demo=list").stdout, re.M)
    known |= {f"--demo={name}" for name in [*demos, "list"]}
    named = {
        (page.name, option)
        for page in PAGES
        for text in arguments(page)
        for option in re.findall(r"(?<![\w-])--(?:demo=[\w-]+|\w[\w-]*)", text)
    }
    assert ("questions.md", "--demo=low-mxu") in named and ("README.md", "--tpu") in named
    assert not {(name, option) for name, option in named if option not in known | FOREIGN.get(name, set())}
