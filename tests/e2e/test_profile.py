"""The figures and the verdict of `tputop profile PATH`, on traces whose right answers are known by construction."""

import json
import random

import pytest
from program import finding_ids, run
from pytest import approx
from traces import MS, US, Event, Plane, host, op, tpu, trace_json, training, xplane

both_formats = pytest.mark.parametrize("encode", [xplane, trace_json])


@pytest.fixture
def analyse(tmp_path):
    def analysed(trace, *options):
        (tmp_path / "trace").write_bytes(trace)
        return json.loads(run(tmp_path, "profile", "trace", "--format", "json", *options).stdout)

    return analysed


def shares(seen, key):
    return {row["name"]: row["time_pct"] for row in seen[key]}


def repeated(name, category, times=10, duration=MS, **facts):
    return [op(name, i * duration, duration, category, **facts) for i in range(times)]


def in_gaps(name, idle):
    return [Event(name, 10 * MS + i * (10 * MS + idle), idle) for i in range(9)]


def dispatches(idle):
    return [Event("PjitFunction(step)", i * (10 * MS + idle), 100 * US) for i in range(10)]


@both_formats
def test_figures(analyse, encode):
    seen = analyse(encode(training(idle=500 * US)), "--accelerator", "v6e")
    expected = {"span_s": 0.1045, "busy_pct": 100 / 1.045, "waiting_pct": 10, "longest_gap_s": 0.0005, "step_s": 0.01}
    expected |= {"tflops": 360 / 1.045, "peak_pct": 36000 / 1.045 / 918, "flops_unknown_pct": 0, "padding_pct": 25}
    assert {key: seen[key] for key in expected} == approx(expected, rel=1e-4)
    assert (seen["accelerator"], seen["framework"], seen["bound"], seen["partial"]) == ("v6e", "JAX", "compute", False)
    assert list(shares(seen, "categories").items()) == [
        ("convolution fusion", 60),
        ("loop fusion", 30),
        ("copy-done", 10),
    ]
    assert [(o["name"], o["time_pct"], o["count"], o["source"]) for o in seen["ops"]] == [
        ("fusion", 60, 10, "model.py:88"),
        ("add", 30, 20, "loss.py:5"),
        ("copy-done", 10, 10, None),
    ]
    assert [row for row in seen["gap_histogram"] if row["count"]] == [{"up_to_s": 0.001, "count": 9, "seconds": 0.0045}]
    assert seen["findings"] == []


def test_text_ends_in_the_verdict_and_its_advice(tmp_path):
    trace = xplane(training(idle=10 * MS), host(main=dispatches(10 * MS) + in_gaps("np.asarray(jax.Array)", 10 * MS)))
    (tmp_path / "trace").write_bytes(trace)
    text = " ".join(run(tmp_path, "profile", "trace").stdout.split())
    parts = ["v6e x1, JAX", "Busy 52.6%", "1 ms to 10 ms 9 90 ms ###", "copying to the host 100%: np.asarray"]
    parts += ["convolution fusion 60.0%", "model.py:88", "host-bound (warning): Waiting on the host: idle 47%", " 1. "]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


@both_formats
@pytest.mark.parametrize("seed", range(4))
def test_any_ops_in_any_order_give_what_counting_each_microsecond_gives(analyse, encode, seed):
    chance = random.Random(seed)
    times = [(chance.randrange(5000), chance.randrange(1, 40)) for _ in range(300)]
    busy = sorted({at for start, length in times for at in range(start, start + length)})
    gaps = [after - before - 1 for before, after in zip(busy, busy[1:]) if after > before + 1]
    seen = analyse(encode(tpu([op(f"op{i % 7}", at * US, length * US) for i, (at, length) in enumerate(times)])))
    assert seen["busy_pct"] == approx(100 * len(busy) / (busy[-1] + 1 - busy[0]), abs=1e-3)
    assert seen["longest_gap_s"] == approx(max(gaps) / 1e6)
    assert [row["count"] for row in seen["gap_histogram"][:2]] == [
        sum(gap <= 10 for gap in gaps),
        sum(10 < gap <= 100 for gap in gaps),
    ]
    assert sum(shares(seen, "ops").values()) == approx(100, abs=0.01)


@both_formats
def test_a_loop_counts_neither_the_time_nor_the_flops_of_its_body(analyse, encode):
    body = repeated("fusion.1", "convolution fusion", 9, flops=100 * MS)
    seen = analyse(encode(tpu([op("while.1", 0, 10 * MS, "while", flops=900 * MS), *body])))
    assert (shares(seen, "ops"), seen["tflops"]) == ({"fusion": 90, "while": 10}, 90)


@both_formats
def test_copies_in_flight_sparse_cores_and_the_sessions_edges_are_not_counted(analyse, encode):
    long = [op("other", 0, 900 * MS)]
    ops = [op("a", 100 * MS, MS), op("a", 103 * MS, MS)]
    sparse = Plane("/device:TPU:0 SparseCore 0", {"XLA Ops": long})
    seen = analyse(encode(tpu(ops, copies=long), sparse, tpu([], 1), host(main=[Event("main", 0, 900 * MS)])))
    assert (seen["span_s"], seen["busy_pct"], len(seen["devices"])) == (0.004, 50, 1)
    assert "SparseCores" in seen["notes"][-1]


@both_formats
def test_the_devices_own_clock_wins(analyse, encode):
    ops = [event._replace(duration=5 * MS) for event in (op("a", 0, MS), op("a", 3 * MS, MS))]
    assert analyse(encode(tpu(ops)))["busy_pct"] == 50


@both_formats
def test_times_may_count_from_1970(analyse, encode):
    planes = [training(idle=10 * MS), host(main=in_gaps("backend_compile", 10 * MS))]
    for plane in planes:
        plane.timestamp_ns = 1_790_000_000 * 10**9
    seen = analyse(encode(*planes))
    assert (seen["span_s"], seen["gaps"][0]["activity"], seen["partial"]) == (0.19, "compile", False)


def test_stats_may_have_large_ids(analyse):
    ops = [op("first", 0, MS)._replace(stats={f"other{i}": i for i in range(200)}), op("dot", MS, MS, flops=100 * MS)]
    ops[1] = ops[1]._replace(duration=9 * MS)
    seen = analyse(xplane(tpu(ops)))
    assert (seen["span_s"], seen["tflops"]) == (0.002, 50)


def test_devices_are_averaged(analyse):
    seen = analyse(xplane(training(2), training(2, idle=20 * MS, index=1)))
    assert [(device["index"], device["busy_pct"]) for device in seen["devices"]] == [(0, 100), (1, 50)]
    assert (seen["busy_pct"], seen["span_s"], seen["ops"][0]["count"]) == (75, 0.03, 2)


@pytest.mark.parametrize(
    "line, runs_ms, step_ms",
    [
        ("programs", [(0, 110), (110, 10), (120, 90)], 10),  # the session's edges stretch the first and the last
        ("programs", [(0, 200)], 30),
        ("programs", [(99.9, 30.1)], 30.1),  # a barrier comes before the first op
        ("steps", [(100, 7), (107, 7), (114, 7), (121, 8), (129, 1)], 7),
    ],
)
def test_step_time(analyse, line, runs_ms, step_ms):
    runs = [Event("jit_f(1)", int(start * MS), int(length * MS)) for start, length in runs_ms]
    seen = analyse(xplane(tpu([op("a", 100 * MS, 30 * MS)], **{line: runs})))
    assert seen["step_s"] == approx(step_ms / 1000)


@pytest.mark.parametrize(
    "trace, missing, reason",
    [
        (xplane(tpu(repeated("kernel", "custom-call"))), "tflops peak_pct bound", "report no FLOPs"),
        (xplane(tpu(repeated("kernel", "custom-call", flops=3000 * MS))), "tflops peak_pct bound", "claim more"),
        (xplane(tpu(repeated("fusion", "convolution", flops=1500 * MS))), "peak_pct bound", "exceed"),
        (trace_json(training()), "peak_pct bound", "--accelerator"),
        (xplane(tpu(repeated("a", "loop fusion"))), "step_s", "no steps"),
        (xplane(tpu(repeated("a", "loop fusion"))), "padding_pct", "no layouts"),
    ],
    ids=range(6),
)
def test_what_a_trace_cannot_support_is_withheld_with_the_reason(analyse, tmp_path, trace, missing, reason):
    seen = analyse(trace)
    for key in missing.split():
        assert seen[key] is None and reason in seen["withheld"][key]
    assert reason in run(tmp_path, "profile", "trace").stdout


@both_formats
def test_dropped_buffers_are_never_idle(analyse, encode):
    ops = [op("a", 0, 10 * MS), op("a", 100 * MS, 10 * MS)]
    assert finding_ids(analyse(encode(tpu(ops))))[0] == "host-bound"
    seen = analyse(encode(tpu(ops, marks=[Event("Trace Buffers Dropped", 11 * MS, 80 * MS)])))
    assert (seen["busy_pct"], seen["dropped_s"], seen["longest_gap_s"], seen["partial"]) == (100, 0.09, 0, True)
    assert not any(row["count"] for row in seen["gap_histogram"]) and "host-bound" not in finding_ids(seen)


def test_ops_too_far_out_of_order_withhold_busy_time(analyse):
    ops = repeated("a", "loop fusion", 40000, US)
    seen = analyse(xplane(tpu(ops[::2] + ops[1::2])))
    assert (seen["busy_pct"], seen["partial"], seen["findings"]) == (None, True, [])
    assert "out of order" in seen["notes"][0]


def test_drops_at_no_known_time_withhold_busy_time(analyse):
    plane = training(idle=10 * MS)
    plane.stats = {**plane.stats, "dropped_traces": 5}
    seen = analyse(xplane(plane))
    assert (seen["busy_pct"], seen["tflops"], seen["gap_histogram"], seen["findings"]) == (None, None, [], [])


@both_formats
@pytest.mark.parametrize(
    "event, activity, finding",
    [
        ("backend_compile_and_load", "compile", "recompiling"),
        ("np.asarray(jax.Array)", "to_host", "host-bound"),
        ("DevicePut", "to_device", "host-bound"),
        ("$loader.py:3 __next__", "input", "host-bound"),
    ],
)
def test_gaps_are_put_down_to_the_thread_that_dispatches(analyse, encode, event, activity, finding):
    threads = host(main=dispatches(10 * MS) + in_gaps(event, 10 * MS), other=[Event("LoadProgram", 0, 200 * MS)])
    seen = analyse(encode(training(idle=10 * MS), threads))
    assert (seen["gaps"][0]["activity"], seen["gaps"][0]["event"]) == (activity, event)
    assert finding_ids(seen) == [finding] and seen["findings"][0]["confirmed"]


def test_short_gaps_are_put_down_to_nothing(analyse):
    seen = analyse(xplane(training(idle=MS), host(main=in_gaps("backend_compile", MS))))
    assert seen["gaps"][0]["activity"] is None and "clocks" in seen["withheld"]["host_activity"]


def test_start_up_is_not_held_against_the_host(analyse):
    plane = training()
    plane.lines = {**plane.lines, "XLA Ops": [Event("init", -500 * MS, MS), *plane.lines["XLA Ops"]]}
    seen = analyse(xplane(plane))
    assert seen["busy_pct"] < 20 and seen["findings"] == [] and "499 ms of idle time" in seen["notes"][0]


@pytest.mark.parametrize(
    "ops, finding, advice",
    [
        (repeated("copy-done", "copy-done"), "waiting-on-transfers", "offloaded"),
        (repeated("all-reduce.1", "all-reduce"), "waiting-on-transfers", "less tensor parallelism"),
        (repeated("all-reduce.1", "all-reduce", source="/e/vllm/m.py:1"), "waiting-on-transfers", "--tensor-parallel"),
        (repeated("infeed", "infeed"), "waiting-on-transfers", "Prefetch"),
        (repeated("add", "loop fusion", hbm_bytes=1_400_000_000, flops=MS), "memory-bound", "bfloat16"),
        (repeated("dot", "convolution", flops=100 * MS), "low-mxu", "256"),
    ],
)
def test_findings_come_with_advice_that_fits(analyse, ops, finding, advice):
    seen = analyse(xplane(tpu(ops)))
    assert finding_ids(seen) == [finding] and seen["verdict"] == seen["findings"][0]["summary"]
    assert advice in seen["findings"][0]["advice"]
    assert finding not in finding_ids(analyse(xplane(tpu(ops)), "--ignore", finding))


@both_formats
@pytest.mark.parametrize("category", ["host recv-done", "host send-done", "host send", "recv-done"])
def test_sends_and_receives_are_put_down_to_slices_or_the_host(analyse, encode, category):
    (finding,) = analyse(encode(tpu(repeated(f"{category.removeprefix('host ')}.1", category))))["findings"]
    assert finding["summary"].endswith("mostly sends and receives") and "100% in sends" in finding["evidence"]
    slices, one_host = finding["advice_steps"][:2]
    assert "collectives between them" in slices and "loader" in one_host


def test_a_larger_batch_is_not_only_called_slower(tmp_path):
    traces = {"before": training(), "larger": training(matmul=12 * MS), "idler": training(idle=5 * MS)}
    for name, plane in traces.items():
        (tmp_path / name).write_bytes(xplane(plane))
    last_line = run(tmp_path, "compare", "before", "larger").stdout.splitlines()[-1]
    assert "a step does +100% FLOPs" in last_line and "+25% FLOPs a second" in last_line
    assert "FLOPs a second" not in run(tmp_path, "compare", "before", "idler").stdout


def test_a_collective_that_goes_through_the_host_is_only_a_collective(analyse):
    (finding,) = analyse(xplane(tpu(repeated("all-reduce.1", "host recv-done"))))["findings"]
    assert finding["summary"].endswith("mostly collectives") and "sends" not in finding["evidence"]


def test_bytes_of_no_known_memory_are_not_taken_for_hbms(analyse):
    ops = repeated("add", "loop fusion", hbm_bytes=1_400_000_000, flops=MS)
    assert analyse(xplane(tpu(ops)))["bound"] == "memory"
    seen = analyse(trace_json(tpu(ops)), "--accelerator", "v6e")
    assert [seen["bound"], seen["ops"][0]["bound"], seen["ops"][0]["hbm_pct"]] == [None] * 3
    assert "which memory" in seen["withheld"]["bound"]


@pytest.mark.parametrize("waiting_ms, idle_ms, severities", [(29, 0, []), (31, 0, ["warning"]), (31, 2000, ["info"])])
def test_transfers_count_from_30_percent_and_little_on_an_idle_core(analyse, waiting_ms, idle_ms, severities):
    ops = [
        op("dot", 0, (100 - waiting_ms) * MS),
        op("copy-done", (100 - waiting_ms + idle_ms) * MS, waiting_ms * MS, ""),
    ]
    found = [f for f in analyse(xplane(tpu(ops)))["findings"] if f["id"] == "waiting-on-transfers"]
    assert [f["severity"] for f in found] == severities
    assert all("The longest is copy-done" in f["evidence"] for f in found)


@both_formats
@pytest.mark.parametrize(
    "plane, meaning",
    [(host(main=[Event("f", 0, MS)]), "ran on the CPU"), (tpu([]), "ran no ops"), (Plane("/device:GPU:0", {}), "GPU")],
)
def test_a_trace_without_tpu_ops_says_what_that_means(analyse, encode, plane, meaning):
    seen = analyse(encode(plane))
    assert (seen["devices"], seen["busy_pct"], seen["findings"]) == ([], None, []) and meaning in seen["notes"][0]


def test_compare_says_which_ops_gained_or_lost_in_a_step(tmp_path):
    (tmp_path / "before").write_bytes(xplane(training(10)))
    (tmp_path / "after").write_bytes(trace_json(training(25, matmul=4 * MS)))

    def compare(*paths):
        return json.loads(run(tmp_path, "compare", *paths, "--format", "json").stdout)

    seen = compare("before", "after")
    assert [(o["name"], o["change_s"]) for o in seen["ops"][:2]] == [("fusion", -0.002), ("add", approx(0, abs=1e-12))]
    assert (seen["categories"][0]["name"], seen["change"]["step_s"]) == ("convolution fusion", approx(-0.002))
    assert [seen["faster"], compare("after", "before")["faster"], compare("after", "after")["faster"]] == [
        True,
        False,
        None,
    ]
    text = " ".join(run(tmp_path, "compare", "before", "after").stdout.split())
    assert "fusion 6 ms 4 ms -2 ms model.py:88" in text and "Faster: a step takes 20.0% less time" in text


def test_the_text_says_that_figures_are_averages_and_its_verdict_agrees_with_them(tmp_path):
    (tmp_path / "trace").write_bytes(trace_json(training(idle=4 * US), training(idle=4 * US, index=1)))
    text = " ".join(run(tmp_path, "profile", "trace").stdout.split())
    assert "A core, on average Span" in text and "Busy 99.96%" in text and "No finding: busy 99.96%" in text
    assert text.endswith("with 60% of busy time.")


@both_formats
def test_a_trace_without_the_compilers_estimates_has_no_rates_and_no_low_mxu(analyse, encode):
    seen = analyse(encode(tpu([op("fusion.1", 0, 9 * MS, "convolution fusion")])), "--accelerator", "v6e")
    assert [seen["tflops"], seen["peak_pct"], seen["ops"][0]["tflops"], seen["ops"][0]["hbm_pct"]] == [None] * 4
    assert seen["findings"] == [] and "no FLOPs or bytes" in seen["withheld"]["tflops"]
