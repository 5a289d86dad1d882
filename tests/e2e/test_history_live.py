"""What the dashboard and snapshots take from the history, and what they must not."""

import itertools
from datetime import datetime, timedelta

from program import finding_ids, report, run, snapshot, wait_for

HOST_BOUND = {"duty": 30, "mxu": 12}


def test_a_verdict_is_there_at_once_but_only_for_the_same_sources(tmp_path, machine, history):
    host = machine(**HOST_BOUND)

    def look_straight_after_the_history():
        (tmp_path / "own.jsonl").unlink(missing_ok=True)
        history.plant(host.arguments(), 600)
        seen = snapshot(tmp_path, *host.arguments(), "--record", "own.jsonl")
        end = datetime.fromisoformat(history.status()["end"].rstrip("Z"))
        # On a busy machine tputop can start so late that a hole lies between the two.
        return datetime.fromisoformat(seen["time"].rstrip("Z")) - end < timedelta(seconds=4) and (seen, end)

    seen, end = wait_for(look_straight_after_the_history, 100)
    assert finding_ids(seen) == ["host-bound"]
    assert datetime.fromisoformat(seen["findings"][0]["since"].rstrip("Z")) < end - timedelta(minutes=1)
    assert report(tmp_path, "own.jsonl")["duration_s"] == 0
    for blind in (["--no-history"], ["--source", "agent=off"]):
        assert snapshot(tmp_path, *host.arguments(), *blind)["verdict"].startswith("Too early")
    assert not finding_ids(snapshot(tmp_path, "--demo"))
    recorded = run(tmp_path, "record", "job.jsonl", *host.arguments(), "--", "true")
    assert "host-bound" not in recorded.stderr


def test_a_history_that_has_ended_is_not_the_present(tmp_path, machine, history):
    host = machine(**HOST_BOUND)
    for ended_s in (60, 3 * 86400, -3600):
        history.plant(host.arguments(), 600, ended_s)
        assert snapshot(tmp_path, *host.arguments())["verdict"].startswith("Too early")


def test_the_job_goes_on_across_the_seam_though_others_came_before_it(tmp_path, machine, history, tmux):
    host = machine()
    history("start", *host.arguments())
    host.set(job=False)
    wait_for(lambda: report(tmp_path)["events"])
    host.set(job=True)
    wait_for(lambda: len(report(tmp_path)["events"]) == 2)
    history.grows(2)
    seen = snapshot(tmp_path, *host.arguments())
    assert [job["pid"] for job in seen["hosts"][0]["jobs"]] == [host.pid]
    assert all(finding["pid"] != host.pid for finding in seen["findings"])
    assert "history start" not in tmux(*host.arguments()).shows("Too early to judge")


def test_the_screen_mentions_the_history_where_a_verdict_needs_time(machine, tmux):
    tmux(*machine().arguments()).shows("Too early to judge", "tputop history start")


def test_the_dashboard_rewinds_into_last_night(machine, history, tmux):
    host = machine(duty=77)
    history.plant(host.arguments(), 2 * 3600, ended_s=6 * 3600)
    host.set(duty=93)
    terminal = tmux(*host.arguments(), size=(120, 40))
    terminal.shows(" 93% ")
    wait_for(lambda: terminal.press("Home") or "8h 00m ago" in terminal.text())
    terminal.shows(" 77% ")
    terminal.press("End")
    terminal.shows(" 93% ")


def test_a_past_finding_fires_no_hook(tmp_path, machine, history, stream):
    host = machine(**HOST_BOUND)
    history.plant(host.arguments(), 600, ended_s=-0.5)
    live = stream(*host.arguments(), "--on-finding", "host-bound=touch past", "--on-finding", "job-ended=touch now")
    assert finding_ids(live.next()) == ["host-bound"]
    host.set(job=False)
    wait_for((tmp_path / "now").exists)
    assert not (tmp_path / "past").exists()


def test_the_unused_hook_waits_by_its_own_watch(tmp_path, machine, history):
    host = machine(job=False, mxu=0, bandwidth=0)
    history.plant(host.arguments(), 3600, ended_s=-0.5)
    done = run(tmp_path, *host.arguments(), "-n", 4, "--on-finding", "unused:10m=touch fired")
    assert "Nothing is running" in done.stdout and not (tmp_path / "fired").exists()


def test_the_history_and_a_dashboard_keep_to_one_pace_with_the_agent(machine, history, tmux):
    host = machine()
    history("start", *host.arguments())
    history.grows(2)
    tmux(*host.arguments()).shows("45%")
    wait_for(lambda: len(host.calls_to("agent")) >= 3)
    times = [call.at for call in host.calls_to("agent")]
    assert all(later - earlier > 4.5 for earlier, later in itertools.pairwise(times))
