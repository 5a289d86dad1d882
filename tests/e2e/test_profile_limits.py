"""A small trace of any shape is read or refused within 200 MB, and a refusal names the limit."""

import gzip
import json
import resource

import pytest
from program import run
from traces import MS, op, tpu, trace_json, training, xplane
from wire import integer, nested

pytestmark = pytest.mark.unsanitized
TPU, HOST = "/device:TPU:0", "/host:CPU"


def hold_to_200_mb():
    resource.setrlimit(resource.RLIMIT_DATA, (200_000_000, 200_000_000))


def profile(home, trace, status):
    """A trace is bytes, or a list of pieces that repeat, so that each is packed only once."""
    pieces = trace if isinstance(trace, list) else [trace]
    packed = {piece: gzip.compress(piece, 1) for piece in set(pieces)}
    (home / "trace").write_bytes(b"".join(packed[piece] for piece in pieces))
    return run(home, "profile", "trace", "--format", "json", status=status, preexec_fn=hold_to_200_mb)


def chrome(events, planes=(TPU,), line="XLA Ops"):
    """Each plane has its place as its pid, and one line."""
    names = [
        json.dumps({"ph": "M", "pid": pid, "tid": 1, "name": kind, "args": {"name": name}})
        for pid, plane in enumerate(planes)
        for kind, name in (("process_name", plane), ("thread_name", line))
    ]
    return f'{{"traceEvents":[{",".join([*names, *events])}]}}'.encode()


def event(name, at=0, pid=0, args="{}"):
    return f'{{"ph":"X","pid":{pid},"tid":1,"ts":{at},"dur":1,"name":"{name}","args":{args}}}'


def plane(name, *parts):
    return nested(1, nested(2, name), b"".join(parts))


def key_field(key):
    """Field 1, padded to three bytes. This is many times as quick as wire.integer."""
    return bytes((8, key & 127 | 128, key >> 7 & 127 | 128, key >> 14))


def names(field, texts):
    """A plane's map of the names of events (4) or of stats (5). The names are all of one length."""
    texts = list(texts)
    sample = nested(field, key_field(0), nested(2, nested(2, texts[0])))
    head, _, middle = sample[: -len(texts[0])].partition(key_field(0))
    return b"".join(head + key_field(key) + middle + text.encode() for key, text in enumerate(texts, 1))


def line(name, events):
    return nested(3, nested(2, name), events)


def runs(keys):
    return b"".join(nested(4, integer(1, key), integer(2, at * MS), integer(3, MS // 2)) for at, key in enumerate(keys))


def cores(count, *parts):
    body = b"".join(parts)
    heads = (plane(f"/device:TPU:{index:04}", body)[: -len(body)] for index in range(count))
    return [piece for head in heads for piece in (head, body)]


LARGE_VALUES = {
    "objects": lambda: "[" + "{}," * 1_000_000 + "{}]",
    "after a comment": lambda: '[/*"*/' + "{}," * 1_000_000 + "{}]",
    "after an odd quote": lambda: "['\"'," + "{}," * 1_000_000 + "{}]",
    "arrays": lambda: "[" + "[[]]," * 700_000 + "[]]",
    "keys": lambda: "{" + ",".join(f'"{key:x}":{{}}' for key in range(350_000)) + "}",
    "deep": lambda: '{"a":' * 500_000 + "1" + "}" * 500_000,
    "long": lambda: '"' + "x" * 5_000_000 + '"',
}


@pytest.mark.parametrize("shape", LARGE_VALUES)
def test_a_large_json_value_is_refused_wherever_it_stands(tmp_path, shape):
    value = LARGE_VALUES[shape]()
    in_an_event = chrome([event("a", args=value)])
    before_the_events = f'{{"keys":["traceEvents"],"metadata":{value},"traceEvents":[]}}'.encode()
    for trace in in_an_event, before_the_events:
        assert "past the limit" in profile(tmp_path, trace, status=1).stderr


@pytest.mark.parametrize("encode", [xplane, trace_json])
def test_the_ops_before_a_large_event_count_and_it_is_never_taken_for_idle_time(tmp_path, encode):
    ops = [op("a", at * MS, MS) for at in range(9)]
    ops[4] = ops[4]._replace(stats={"note": "x" * 5_000_000})
    seen = json.loads(profile(tmp_path, encode(tpu(ops)), status=0).stdout)
    assert (seen["partial"], seen["busy_pct"], seen["ops"][0]["count"]) == (True, 100, 4)
    assert "past the limit" in seen["notes"][0]


def test_brackets_in_a_long_text_are_no_values(tmp_path):
    hlo = 'f32[8,128]{1,0}, \\"' * 150_000
    assert not json.loads(profile(tmp_path, trace_json(tpu([op("a", 0, MS, long_name=hlo)])), 0).stdout)["partial"]


MANY = range(800_000)
CROWDS = {
    "json ops": lambda: chrome(event(f"op{key}") for key in MANY),
    "json sources": lambda: chrome(event(key, args=f'{{"source":"{key}{"s" * 1000}"}}') for key in range(120_000)),
    "json programs": lambda: chrome((event(f"p{key}") for key in MANY), line="XLA Modules"),
    "xplane ops": lambda: plane(TPU, names(4, (f"op{key:06}" for key in MANY))),
    "xplane stats": lambda: plane(TPU, names(5, (f"{key:s>16000}" for key in range(9000)))),
    "xplane host names": lambda: plane(HOST, names(4, (f"{key:06}" for key in MANY))),
    "xplane threads": lambda: plane(HOST, names(4, ["PjitFunction(f)"]), nested(3, runs([1])) * 3_000_000),
    "xplane programs": lambda: cores(
        1000, names(4, map(str, range(1000, 3000))), line("XLA Modules", runs(range(1, 2001)))
    ),
    "xplane gaps": lambda: cores(1200, names(4, ["a"]), line("XLA Ops", runs([1] * 8000))),
}


@pytest.mark.parametrize("shape", CROWDS)
def test_more_than_can_be_kept_is_refused(tmp_path, shape):
    assert "past the limit" in profile(tmp_path, CROWDS[shape](), status=1).stderr


def test_a_model_of_many_ops_is_read_whole(tmp_path):
    count = 250_000
    trace = plane(
        TPU, names(4, (f"op{key:06}" for key in range(count))), line("XLA Ops", runs([*range(1, count + 1), 9]))
    )
    seen = json.loads(profile(tmp_path, trace, status=0).stdout)
    assert (seen["partial"], seen["ops"][0]["name"], seen["ops"][0]["count"]) == (False, "op000008", 2)


def test_as_many_cores_as_are_allowed_are_read(tmp_path):
    one = xplane(training(3))
    body = one[one.index(TPU.encode()) + len(TPU) :]
    assert len(json.loads(profile(tmp_path, cores(4096, body), status=0).stdout)["devices"]) == 4096
