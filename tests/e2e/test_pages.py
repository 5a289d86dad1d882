"""Scraped pages: the text format, and what the plugin, Ray and Grain put in it."""

import json
import re
import time

import pytest
from program import NO_DETECTION, column, run, snapshot
from services import WebServer

GIB = 1 << 30


@pytest.fixture
def page(tmp_path, keep):
    """The flags that make tputop see this page and nothing else."""

    def served(reply):
        server = keep(WebServer(reply if callable(reply) else lambda _: reply))
        return ["--sysroot", tmp_path, *NO_DETECTION, "--source", f"scrape={server.url}/metrics"]

    return served


def plugin(name, values):
    return "".join(f'{name}{{accelerator_id="7-{i}",model="tpu7x"}} {value}\n' for i, value in values.items())


def both_numberings(ids, duty, twins=True):
    """A 7x page, whose node gauges also list the local ids that the slice's lack."""
    fillers = dict.fromkeys(range(4), 0)
    return (
        plugin("duty_cycle", dict(zip(ids, duty)) if twins else {})
        + plugin("duty_cycle_node", fillers | dict(zip(ids, duty)))
        + plugin("memory_used_node", fillers | dict.fromkeys(ids, GIB))
        + plugin("tensorcore_utilization_node", dict(enumerate([41, 42, 43, 44])))
    )


@pytest.mark.parametrize("twins", [True, False])
@pytest.mark.parametrize("ids", [[4, 5, 6, 7], [0, 1, 4, 5], [0, 1, 2, 3], [404, 405, 412, 413]], ids=str)
def test_duty_under_the_local_numbering_is_no_device(tmp_path, page, ids, twins):
    seen = snapshot(tmp_path, *page(both_numberings(ids, [91, 0, 93, 94], twins)))
    assert list(zip(column(seen, "duty_pct"), column(seen, "mxu_pct"))) == [(91, 41), (0, 42), (93, 43), (94, 44)]


@pytest.mark.parametrize("duty, mxu_count", [([0, 20, 30, 40], 3), ([10, 20, 30, 40, 50, 60, 70, 80], 4)], ids=str)
def test_a_device_without_mxu_is_kept(tmp_path, page, duty, mxu_count):
    text = plugin("duty_cycle_node", dict(enumerate(duty)))
    text += plugin("tensorcore_utilization_node", dict.fromkeys(range(mxu_count), 5))
    assert column(snapshot(tmp_path, *page(text)), "duty_pct") == duty


def ray(ids):
    """Ray gives all five figures for each id of either numbering, with 0 for those that it has not got."""
    figures = {
        "duty_cycle": dict(zip(ids, [80, 0, 82, 83])),
        "memory_used": dict.fromkeys(ids, GIB),
        "memory_total": dict.fromkeys(ids, 33550237184),
        "tensorcore_utilization": dict(enumerate([33, 0, 35, 0])),
        "memory_bandwidth_utilization": dict(enumerate([20, 0, 20, 0])),
    }
    labels = 'TpuDeviceName="9-{0}",TpuIndex="{0}",TpuTopology="2x2",TpuType="tpu-v6e-slice",ip="10.0.0.9"'
    return "".join(
        f"ray_tpu_{name}{{{labels.format(i)}}} {values.get(i, 0.0)}\n"
        for name, values in figures.items()
        for i in {*ids, *range(4)}
    )


@pytest.mark.parametrize("ids", [[0, 1, 2, 3], [0, 1, 4, 5], [2, 3, 6, 7], [8, 9, 12, 13], []], ids=str)
def test_rays_page_is_read_without_its_padding(tmp_path, page, ids):
    seen = snapshot(tmp_path, *page(ray(ids)))
    assert column(seen, "duty_pct") == ([80, 0, 82, 83] if ids else [None] * 4)
    assert (column(seen, "mxu_pct"), seen["hosts"][0]["accelerator"]) == ([33, 0, 35, None if ids else 0], "v6e")


@pytest.mark.parametrize("recorded", [True, False])
def test_a_wait_that_grain_never_records_is_missing(tmp_path, machine, stream, recorded):
    def text():
        now = time.monotonic()
        return (
            f"grain_python_data_loader_iterator_get_next_sum {recorded * now * 5e8}\n"
            f"grain_python_data_loader_iterator_get_next_count {recorded * int(now)}\n"
            f"grain_python_dataset_prefetch_buffer_ready_count_sum {3 * now}\n"
            f"grain_python_dataset_prefetch_buffer_ready_count_count {now}\n"
        )

    host = machine(page=text)
    live = stream(*host.arguments(), "--record", "run.jsonl")
    live.until(lambda _: len(host.calls_to("page")) >= 3)
    live.stop()
    recording = (tmp_path / "run.jsonl").read_text()
    assert '"prefetch_depth":3' in recording and bool(re.search(r'"input_wait_pct":\d', recording)) == recorded


SPELLINGS = [
    '# HELP m a\\\\b\\nc\n# TYPE m counter\nm{a="x\\"\\\\y"} 5\n',
    '#\tHELP\tm\ta\\\\b\\nc\n#  TYPE \t m \t counter \n\tm\t{\ta\t=\t"x\\"\\\\y"\t,\t}\t5\t1395066363000\n',
    '# HELP "m" a\\\\b\\nc\n# TYPE "m" counter\n{"m", "a"="x\\"\\\\y"} 5e0\n',
    '# HELP m a\\\\b\\nc\r\n# TYPE m counter\r\n# TYPEs vary\r\n\r\n{a="x\\"\\y",b="","m"} +5.\r\n',
]


def metrics(home, flags, *names):
    return json.loads(run(home, "metrics", *names, "-f", "json", *flags).stdout)["metrics"]


@pytest.mark.parametrize("text", SPELLINGS)
def test_each_spelling_of_a_family_reads_the_same(tmp_path, page, text):
    [metric] = metrics(tmp_path, page(text), "m")
    [point] = metric["points"]
    assert (metric["description"], point["labels"], point["value"]) == ("a\\b c", {"a": 'x"\\y'}, 5)
    assert point["kind"] == "counter"


def test_a_quoted_histogram_and_gos_numbers(tmp_path, page):
    text = '# TYPE\t"wait.s"\thistogram\n{"wait.s_sum",quantile="q"} 150\n{"wait.s_count",quantile="q"} 10\n'
    for bound, count in {"10": 0, "2e1": 10, "+inf": 10}.items():
        text += f'{{"wait.s_bucket",quantile="q",le="{bound}"}} {count}\n'
    text += 'odd{n="1"} nan\nodd{n="2"} -Infinity\n'
    wait, odd = metrics(tmp_path, page(text), "wait.s", "odd")
    assert [wait["points"][0][key] for key in ("labels", "count", "mean", "p90")] == [{"quantile": "q"}, 10, 15, 19]
    assert [point["value"] for point in odd["points"]] == [None, None]


def test_quoted_names_give_figures(tmp_path, page):
    assert column(snapshot(tmp_path, *page('{"duty_cycle","accelerator_id"="7-0"} 42\n')), "duty_pct") == [42]


FAILURES = {
    "HTTP 500: collector broke": (500, "collector broke\n"),
    "limit of 100 KiB": (200, "", {"X-Long": "x" * 200_000}),
    "headers are larger": (200, "", {f"X-{i}": "x" * 1000 for i in range(400)}),
}


@pytest.mark.parametrize("cause", FAILURES)
def test_a_failure_is_named(tmp_path, page, cause):
    assert cause in run(tmp_path, *page(FAILURES[cause]), "--once", status=1).stderr


@pytest.mark.parametrize(
    "series",
    [
        'duty_cycle_node{{accelerator_id="7-{}"}}',
        'memory_used{{accelerator_id="7-{}"}}',
        'ray_tpu_tensorcore_utilization{{TpuDeviceName="9-{}"}}',
    ],
)
def test_more_devices_than_a_host_may_have_are_refused(tmp_path, page, series):
    lines = [f"{series.format(i)} 50\n" for i in range(1025)]
    assert len(column(snapshot(tmp_path, *page("".join(lines[:-1]))), "duty_pct")) == 1024
    assert "limit of 1024 devices a host" in run(tmp_path, *page("".join(lines)), "--once", status=1).stderr


@pytest.mark.parametrize(
    "line, count, cause",
    [
        ('grain_python_data_sources_bytes_read_total{{source="{}"}} 1', 4096, "limit of 4096 points"),
        ("grain_python_series_{} 1", 2048, "limit of 2048 metrics"),
        ('grain_python_wait_bucket{{le="{}"}} 1', 1024, "limit of 1024 buckets"),
    ],
)
def test_a_page_past_another_limit_is_refused_and_not_cut(tmp_path, machine, line, count, cause):
    def error(lines):
        text = "# TYPE grain_python_wait histogram\n" + "".join(f"{line.format(i)}\n" for i in range(lines))
        sources = snapshot(tmp_path, *machine(chips=1, page=text).arguments())["hosts"][0]["sources"]
        return next(source["error"] for source in sources if source["kind"] == "scrape")

    assert error(count) is None and cause in error(count + 1)


@pytest.mark.parametrize(
    "duty, mxu, bandwidth, expected",
    [
        ([80, 80], [0, 0], [0, 0], [(None, None), (None, None)]),
        ([80, 80], [0, 35], [0, 20], [(None, None), (35, 20)]),
        ([80, 80], [0, 35], [20, 0], [(0, 20), (35, None)]),
        ([0, 80], [0, 35], [0, 20], [(0, 0), (35, 20)]),
    ],
    ids=str,
)
def test_rays_zero_on_a_busy_chip_is_a_missing_figure(tmp_path, page, duty, mxu, bandwidth, expected):
    figures = {"duty_cycle": duty, "memory_total": [GIB] * 2, "memory_used": [GIB] * 2}
    figures |= {"tensorcore_utilization": mxu, "memory_bandwidth_utilization": bandwidth}
    text = "".join(
        f'ray_tpu_{name}{{TpuDeviceName="9-{i}"}} {value}\n'
        for name, values in figures.items()
        for i, value in enumerate(values)
    )
    seen = snapshot(tmp_path, *page(text))
    assert list(zip(column(seen, "mxu_pct"), column(seen, "hbm_bandwidth_pct"))) == expected


@pytest.mark.parametrize(
    "series, blocked",
    [
        ({}, None),
        ({"jax_orbax_write_blocking_duration_secs": 0}, 0),
        ({"jax_checkpoint_write_async_blocking_duration_secs": 3}, 3),
        ({"jax_checkpoint_write_async_blocking_duration_secs": 3, "jax_orbax_write_blocking_duration_secs": 4}, 7),
    ],
    ids=["another worker", "no time", "async", "both"],
)
def test_time_blocked_by_saves_is_known_only_where_orbax_records_it(tmp_path, machine, series, blocked):
    series = series | {"jax_orbax_write_blocking_d2h_duration_secs": 0.01}
    text = "".join(f"# TYPE {name} histogram\n{name}_sum {sum}\n{name}_count 1\n" for name, sum in series.items())
    seen = snapshot(tmp_path, *machine(chips=1, page=text).arguments())
    assert seen["hosts"][0]["checkpoint_blocked_s"] == blocked
