"""The HTML report says all that the text says."""

import html
import re
import subprocess
from html.parser import HTMLParser

import pytest
from program import TPUTOP, record_demo, run
from recordings import HEADER, line

DEMO_LIST = subprocess.run([TPUTOP, "--demo=list"], env={}, capture_output=True, text=True, check=True).stdout
DEMOS = [entry.split()[0] for entry in DEMO_LIST.splitlines()]
# What only a terminal needs: bars, the marks of uses and findings, and the numbers of a list.
DRAWING = re.compile(r"\[[#+!>.? ]+\]|#+$|^ +[#+!>.?] |(?<=\d) ! |^ +\d\. ")


class Page(HTMLParser):
    """The words that a browser shows, under each heading. A tooltip does not count."""

    def __init__(self, source):
        super().__init__()
        self.sections = {"": []}
        self.words = self.sections[""]
        self.tag = None
        self.feed(source)

    def handle_starttag(self, tag, _):
        self.tag = tag

    def handle_endtag(self, _):
        self.tag = None

    def handle_data(self, data):
        if self.tag == "h2":
            self.words = self.sections.setdefault(data, [])
        if self.tag not in ("style", "title"):
            self.words += words_of(data)


def words_of(text):
    return [word.strip("()[]:") for word in text.split()]


def both_forms(home, name):
    return run(home, "report", name).stdout, run(home, "report", name, "-f", "html").stdout


def assert_page_has_text(text, source):
    """Each paragraph of the text must be under the heading that it starts with, or else within one section."""
    sections = Page(source).sections
    for paragraph in text.split("\n\n"):
        lines = paragraph.splitlines()
        # A pod's text lists fewer hosts than its page.
        lines = [each for each in lines if "JSON lists" not in each]
        wanted = {word for each in lines for word in words_of(DRAWING.sub(" ", each))}
        places = [sections[lines[0]]] if lines[0] in sections else sections.values()
        missing = min((wanted - set(words) for words in places), key=len)
        assert not missing, paragraph


@pytest.mark.parametrize("demo", DEMOS)
def test_the_page_has_every_section_and_figure_of_the_text(tmp_path, demo):
    assert_page_has_text(*both_forms(tmp_path, record_demo(tmp_path, "run.jsonl", demo, "7m")))


def test_the_page_names_each_job_whose_progress_it_draws(tmp_path):
    _, source = both_forms(tmp_path, record_demo(tmp_path, "run.jsonl", "shared"))
    for pid in (4242, 5150):
        assert {f"{what} of python3 (pid {pid})" for what in ("Progress", "Loss")} <= set(Page(source).sections)


def test_the_page_lists_the_runs_of_wrapped_commands(tmp_path):
    run(tmp_path, "record", "run.jsonl", "--demo", "--speed", "1", "--", "sleep", "0.6")
    run(tmp_path, "record", "run.jsonl", "--demo", "--speed", "1", "--", "sh", "-c", "sleep 0.2; exit 7", status=7)
    text, source = both_forms(tmp_path, "run.jsonl")
    assert_page_has_text(text, source)
    assert re.findall(r"status (\d+)", " ".join(Page(source).sections["Runs"])) == ["0", "7"]


def test_both_forms_say_whose_progress_they_leave_out(tmp_path):
    jobs = [{"id": n, "pid": 100 + n, "name": "train", "step": 5} for n in range(1, 21)]
    host = {"name": "h", "accelerator": "v6e", "jobs_listed": True, "devices": [{"job": 1}], "jobs": jobs}
    samples = [line(time=1_800_000_000 + s, mono=s, full=True, interval_ms=1000, hosts=[host]) for s in range(3)]
    (tmp_path / "run.jsonl").write_bytes(HEADER + b"".join(samples))
    for form in both_forms(tmp_path, "run.jsonl"):
        left_out = int(re.search(r"and the progress of (\d+) more jobs", html.unescape(form))[1])
        assert form.count("Progress of train") + left_out == 20
