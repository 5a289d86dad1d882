"""The files that `tputop profile` is given: packed, in folders, cut, foreign, too large, or with odd names in them."""

import gzip
import json
import os
import re
import shutil

import pytest
from program import record_demo, run
from traces import MS, Event, host, op, tpu, trace_json, training, xplane

both_formats = pytest.mark.parametrize("encode", [xplane, trace_json])
SOUND = xplane(training())


def analyse(home, path, **options):
    return json.loads(run(home, "profile", path, "--format", "json", **options).stdout)


def write(path, data, written_s=1_790_000_000):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    os.utime(path, (written_s, written_s))
    return path


def refusal(home, *arguments, status=1):
    done = run(home, *arguments, status=status)
    assert done.stdout == "" and done.stderr.count("\n") == 1
    return done.stderr


@both_formats
def test_gzip_and_a_pipe_read_as_the_plain_file_does(tmp_path, encode):
    trace = encode(training(2000, idle=MS), training(2000, index=1))
    plain = analyse(tmp_path, write(tmp_path / "plain", trace))
    packed = analyse(tmp_path, write(tmp_path / "packed", gzip.compress(trace)))
    piped = analyse(tmp_path, "/dev/stdin", input=trace.decode("latin-1"), encoding="latin-1")
    assert plain["ops"][0]["count"] == 2000
    assert plain | {"file": ""} == packed | {"file": ""} == piped | {"file": ""}


@pytest.mark.parametrize(
    "resave",
    [
        lambda trace: b"\xef\xbb\xbf" + json.dumps(trace, indent=2).replace("\n", "\r\n").encode(),
        lambda trace: json.dumps(trace["traceEvents"]).encode(),
        lambda trace: json.dumps({"traceEvents": trace["traceEvents"][::-1]}, sort_keys=True).encode(),
    ],
)
def test_json_that_another_tool_saved_reads_the_same(tmp_path, resave):
    trace = trace_json(training(idle=MS))
    clean = analyse(tmp_path, write(tmp_path / "trace", trace))
    assert analyse(tmp_path, write(tmp_path / "trace", resave(json.loads(trace)))) == clean


def test_a_folder_gives_its_newest_run_with_all_its_hosts(tmp_path):
    runs = tmp_path / "logs/plugins/profile"
    write(runs / "z/old.xplane.pb", xplane(training(3)), 1000)
    write(runs / "a/w0.xplane.pb", SOUND, 2000)
    write(runs / "a/w0.trace.json.gz", gzip.compress(trace_json(training(5))), 2002)
    write(runs / "a/w1.xplane.pb.gz", gzip.compress(SOUND), 2001)
    write(runs / "z/._old.xplane.pb", b"\0\5\26\7", 3000)
    seen = analyse(tmp_path, "logs")
    assert [device["host"] for device in seen["devices"]] == ["w0", "w1"]
    assert (seen["steps"], seen["partial"]) == (10, False)
    write(runs / "a/w2.xplane.pb", b"", 2000)
    seen = analyse(tmp_path, "logs")
    assert seen["partial"] and "1 of the run's 3 hosts" in seen["notes"][0]


def test_traces_that_only_share_a_folder_are_no_run(tmp_path):
    write(tmp_path / "saved/b.xplane.pb", SOUND, 1000)
    write(tmp_path / "saved/a.trace.json", trace_json(training(3)), 2000)
    seen = analyse(tmp_path, "saved")
    assert (seen["hosts"], seen["steps"]) == (1, 3)


@pytest.mark.parametrize(
    "data, cause",
    [
        (b"", "is empty"),
        (gzip.compress(b""), "is empty"),
        (b"step 1 loss 2.3\n", "not an XProf trace"),
        (b'[12:00] step 1 {"ph": 7}\n', "not an XProf trace"),
        (b'{"schema": 1}', "not an XProf trace"),
        (b"\x89PNG\r\n\x1a\n" + bytes(99), "not an XProf trace"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS"),
        (SOUND[:30], "cut short before its first TPU op"),
        (trace_json(training())[:90], "cut short before its first TPU op"),
        (b'{"traceEvents": [' + b"[" * 10000, "32 levels"),
        (b'{"traceEvents": [{"ph" 7}]}', "damaged"),
        (gzip.compress(SOUND)[:-8] + bytes(8), "gzip data is damaged"),
        (xplane(training(500)).decode(errors="replace").encode(), "copied as text"),
    ],
    ids=range(13),
)
def test_bad_input_gets_one_message_that_names_the_cause(tmp_path, data, cause):
    assert cause in refusal(tmp_path, "profile", write(tmp_path / "bad.xplane.pb", data))


def test_nothing_to_read(tmp_path):
    assert "No such file" in refusal(tmp_path, "profile", "gone")
    assert "there is no .xplane.pb or .trace.json under ." in refusal(tmp_path, "profile", ".")


def test_input_past_a_limit_is_refused(tmp_path):
    os.truncate(write(tmp_path / "large", SOUND), 9 << 30)
    assert "8 GiB" in refusal(tmp_path, "profile", "large")
    write(tmp_path / "large", xplane(*(tpu([], index) for index in range(4097))))
    assert "4096 devices" in refusal(tmp_path, "profile", "large")


@both_formats
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_cut_trace_is_labelled_partial_and_shows_no_false_figure(tmp_path, encode, pack):
    whole = pack(encode(training(300), training(300, index=1)))
    for tenths in range(2, 10):
        seen = analyse(tmp_path, write(tmp_path / "cut", whole[: len(whole) * tenths // 10 + 1]))
        assert seen["partial"] and "cut short" in seen["notes"][0]
        assert (seen["busy_pct"], seen["findings"]) == (100, [])
        assert seen["tflops"] in (None, pytest.approx(360, rel=0.05))
        assert seen["waiting_pct"] in (None, pytest.approx(10, rel=0.05))
    assert "PARTIAL" in run(tmp_path, "profile", "cut").stdout.splitlines()[0]


def test_a_cut_that_loses_the_mark_of_a_drop_does_not_blame_the_host(tmp_path):
    whole = xplane(tpu([op("a", 0, MS), op("a", 99 * MS, MS)], marks=[Event("Trace Buffers Dropped", MS, 98 * MS)]))
    seen = analyse(tmp_path, write(tmp_path / "cut", whole[: whole.index(b"XLA TraceMe")]))
    assert seen["partial"] and seen["findings"] == []


@both_formats
def test_names_stay_text(tmp_path, encode):
    name = 'x\x1b[2J\x07\u009b\u202e\r%n%s"\\' + "é" * 300
    ops = [op(name, at * MS, MS, name, source=name, tf_op=name) for at in (0, 10)]
    planes = tpu(ops, programs=[Event(name, 0, 11 * MS)]), host(main=[Event(name, MS, 9 * MS)])
    path = write(tmp_path / "a\x1b[2J", encode(*planes))
    for arguments in (["profile", path], ["compare", path, path]):
        for form in ("text", "json"):
            printed = run(tmp_path, *arguments, "--format", form).stdout
            assert "%n%s" in printed or arguments[0] == "compare"
            assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", printed)
    assert '%n%s"\\é' in analyse(tmp_path, path)["ops"][0]["name"]


def test_a_trace_is_compared_only_with_a_whole_trace(tmp_path):
    trace, recording = write(tmp_path / "trace", SOUND), record_demo(tmp_path, "run.jsonl", duration="10s")
    assert "run.jsonl is not an XProf trace" in refusal(tmp_path, "compare", recording, trace)
    assert "compared whole" in refusal(tmp_path, "compare", trace, "--split", "1s", status=2)


@pytest.mark.parametrize("command", ["report", "replay"])
def test_other_commands_point_to_profile(tmp_path, command):
    assert "tputop profile" in refusal(tmp_path, command, write(tmp_path / "trace", SOUND), "--format", "json")


def test_a_trace_gzipped_twice_or_on_standard_input_reads_the_same(tmp_path):
    twice = write(tmp_path / "a.xplane.pb.gz", gzip.compress(gzip.compress(SOUND)))
    clean = analyse(tmp_path, write(tmp_path / "plain", SOUND)) | {"file": ""}
    assert analyse(tmp_path, twice) | {"file": ""} == clean
    with twice.open("rb") as stream:
        assert analyse(tmp_path, "-", stdin=stream) | {"file": ""} == clean


def test_a_trace_in_a_wrapping_is_told_how_to_get_out(tmp_path):
    folder = write(tmp_path / "run/a.xplane.pb", SOUND).parent
    for kind, cure in {"zip": "unzip", "gztar": "tar xf"}.items():
        assert cure in refusal(tmp_path, "profile", shutil.make_archive(str(tmp_path / "all"), kind, folder))
    wide = write(tmp_path / "wide", trace_json(training()).decode().encode("utf-16"))
    assert "iconv -f UTF-16" in refusal(tmp_path, "profile", wide)
    assert "gcloud storage cp" in refusal(tmp_path, "profile", "gs://bucket/run")


@both_formats
def test_of_traces_joined_in_one_file_only_the_first_counts_and_it_says_so(tmp_path, encode):
    seen = analyse(tmp_path, write(tmp_path / "both", encode(training()) + encode(training(idle=9 * MS))))
    assert (len(seen["devices"]), seen["busy_pct"], seen["partial"]) == (1, 100, True)
    assert "more than one trace" in seen["notes"][0]


def test_runs_that_were_copied_are_ordered_by_the_dates_in_their_names(tmp_path):
    write(tmp_path / "plugins/profile/2026_02_01_09_00_00/w.xplane.pb", SOUND, 1000)
    write(tmp_path / "plugins/profile/2026_01_31_10_00_00/w.xplane.pb", xplane(training(3)), 1001)
    assert analyse(tmp_path, ".")["steps"] == 10


@both_formats
def test_a_cut_among_the_hosts_events_gives_gaps_no_cause(tmp_path, encode):
    thread = [Event("backend_compile", (10 + 5 * i) * MS, 5 * MS) for i in range(18)]
    whole = encode(tpu([op("a", 0, 10 * MS), op("a", 100 * MS, 10 * MS)]), host(main=thread))
    assert analyse(tmp_path, write(tmp_path / "whole", whole))["gaps"][0]["activity_pct"] == 100
    seen = analyse(tmp_path, write(tmp_path / "cut", whole[: -600 if encode is trace_json else -3]))
    assert seen["gaps"][0]["activity"] is None and "part that is lost" in seen["withheld"]["host_activity"]
    assert "may also be a compilation" in seen["findings"][0]["evidence"]


@pytest.mark.parametrize("steps, step_s", [(1, None), (2, None), (3, 0.01), (40, 0.01)])
def test_steps_whose_ops_are_cut_off_do_not_count(tmp_path, steps, step_s):
    plane = training(steps)
    plane.lines = dict(reversed(list(plane.lines.items())))  # as XProf has them: the programs first
    whole = trace_json(plane)
    ends = [found.end() for found in re.finditer(rb'"name": "add.1".*?}}', whole)]
    seen = analyse(tmp_path, write(tmp_path / "cut", whole[: ends[steps // 3]]))
    assert seen["step_s"] == seen["wall_step_s"] == (step_s and pytest.approx(step_s, rel=0.01))
    assert step_s or "no whole step" in seen["withheld"]["step_s"]


def test_a_trace_that_lost_its_names_is_not_judged(tmp_path):
    seen = analyse(tmp_path, write(tmp_path / "cut", SOUND[:500]))
    assert seen["verdict"].startswith("Too little could be read") and seen["flops_unknown_pct"] is None
