"""Ordinary training code with a line of advice put into it: trials.py TRIAL [CODE ...]. It runs in JAX's environment.

A trial fails by raising. Advice that is a variable is in the environment already.
"""

import json
import os
import re
import socket
import socketserver
import subprocess
import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

TRIALS = {}


def trial(function):
    TRIALS[function.__name__] = function
    return function


def loss(weights, batch):
    return jnp.tanh(weights[batch] @ weights.T).mean()


def step(weights, batch):
    return weights - 0.1 * jax.grad(loss)(weights, batch)


def first_weights():
    return jnp.linspace(0, 0.1, 16 * 32).reshape(16, 32)


def tokens(rows=8):
    return np.arange(rows * 4).reshape(rows, 4) % 16


def train(batches):
    weights, jitted = first_weights(), jax.jit(step)
    for batch in batches:
        weights = jitted(weights, batch)
    assert float(loss(weights, tokens())) < float(loss(first_weights(), tokens()))
    return weights


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def tputop(*arguments):
    return subprocess.check_output(["tputop", *arguments], text=True)


@trial
def sharding(build_mesh, shard_batch, constrain):
    names = {"jax": jax, "batch": tokens()}
    exec(build_mesh, names)
    batch = eval(shard_batch, names)
    assert [shard.data.shape for shard in batch.addressable_shards] == [(2, 4)] * 4
    np.testing.assert_allclose(train([batch] * 3), train([tokens()] * 3), atol=1e-6)

    def constrained(x):
        return eval(constrain, {"jax": jax, "x": x, "sharding": batch.sharding})

    def constrained_loss(weights, batch):
        return (constrained(weights[batch]) @ weights.T).mean()

    assert jax.jit(jax.grad(constrained_loss))(first_weights(), batch).any()
    assert len(jax.jit(constrained)(tokens()).sharding.device_set) == 4


@trial
def memory_kind(code):
    offloaded = jax.sharding.SingleDeviceSharding(jax.devices()[0], memory_kind="pinned_host")
    weights = jax.device_put(jax.device_put(first_weights(), offloaded), eval(code, {"sharding": offloaded}))
    assert jax.jit(step)(weights, tokens()).sharding.memory_kind == jax.devices()[0].default_memory().kind


@trial
def donation(code):
    weights, batch = first_weights(), jnp.asarray(tokens())
    eval(code, {"jax": jax, "step": step})(weights, batch).block_until_ready()
    assert weights.is_deleted() and not batch.is_deleted()


@trial
def recomputation(code):
    def layer(x):
        return jnp.sin(jnp.sin(jnp.sin(x))).sum()

    def kept_bytes(function):
        _, backward = jax.vjp(function, first_weights())
        return sum(leaf.nbytes for leaf in jax.tree.leaves(backward))

    recomputed = eval(code, {"jax": jax, "layer": layer})
    assert kept_bytes(recomputed) < kept_bytes(layer)
    np.testing.assert_allclose(jax.jit(jax.grad(recomputed))(first_weights()), jax.grad(layer)(first_weights()), 1e-5)


@trial
def transfer_guard(code):
    """A CPU's arrays are on the host already, so nothing is logged. What can be seen is that the guard is set."""
    exec(code, {"jax": jax})
    train([tokens()] * 3)
    assert jax.config.jax_transfer_guard_device_to_host == "log"


@trial
def two_shapes():
    train([tokens(8), tokens(8), tokens(12)])


@trial
def compilation_cache():
    # By default JAX keeps only what took a second to compile.
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    events = []
    jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
    jax.jit(step)(first_weights(), tokens())
    print(events.count("/jax/compilation_cache/cache_hits"))


@trial
def nan():
    jax.jit(jax.grad(lambda weights: jnp.sqrt(weights - 1).sum()))(first_weights()).block_until_ready()


def batch_and_process(rows):
    return tokens(rows), os.getpid()


def data_loader(options):
    import grain

    class Load(grain.transforms.Map):
        def map(self, rows):
            return batch_and_process(rows)

    sampler = grain.samplers.IndexSampler(8, num_epochs=1, shard_options=grain.sharding.NoSharding())
    names = {"grain": grain, "given": {"data_source": [8] * 8, "sampler": sampler, "operations": [Load()]}}
    return eval(f"grain.DataLoader(**given, {options})", names)


def train_from_two_workers(loader):
    batches, processes = zip(*loader)
    train(batches)
    assert len(batches) == 8 and len(set(processes) - {os.getpid()}) == 2


@trial
def loader_workers(option):
    train_from_two_workers(data_loader(option))


@trial
def dataset_workers(code):
    import grain

    dataset = grain.MapDataset.source([8] * 8).map(batch_and_process).to_iter_dataset()
    train_from_two_workers(eval(code, {"grain": grain, "dataset": dataset}))


@trial
def background_save(options, wait):
    import orbax.checkpoint as ocp

    manager = ocp.CheckpointManager(Path("saves").resolve(), options=eval(options, {"ocp": ocp}))
    state = {"weights": train([tokens()])}
    manager.save(1, args=ocp.args.StandardSave(state))
    assert manager.is_saving_in_progress()
    train([tokens()] * 3)
    eval(f"manager.{wait}")
    assert not manager.is_saving_in_progress()
    np.testing.assert_array_equal(manager.restore(1, args=ocp.args.StandardRestore(state))["weights"], state["weights"])


def move_servers_to_loopback():
    """Grain and Orbax would listen on every address, at a fixed port. Gives where each port that they asked for is."""
    moved, bind = {}, socketserver.TCPServer.server_bind

    def bind_elsewhere(server):
        asked, server.server_address = server.server_address[1], ("127.0.0.1", 0)
        bind(server)
        moved.setdefault(asked, server.server_address[1])

    socketserver.TCPServer.server_bind = bind_elsewhere
    return moved


@trial
def telemetry(library, figure):
    """tputop gets the figure from the job's page, which must be on the port where tputop looks by itself."""
    moved = move_servers_to_loopback()
    if library == "grain":
        train(batch for batch, _ in data_loader("worker_count=0"))
    else:
        import orbax.checkpoint as ocp

        with ocp.CheckpointManager(Path("saves").resolve()) as manager:
            manager.save(1, args=ocp.args.StandardSave({"weights": train([tokens()])}))
    page = f"scrape=http://127.0.0.1:{moved[9431]}/metrics"
    command = ["tputop", "--format", "json", "--source", "scrape=off", "--source", page, "--duration", "1m"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watching:
        found = any(re.search(rf'"{figure}":\d', snapshot) for snapshot in watching.stdout)
        watching.terminate()
    assert found


@trial
def profiler_server(join, start_server):
    """On a pod the line would make the joining fail, if it came first."""
    peers = {"coordinator_address": f"127.0.0.1:{free_port()}", "num_processes": 1, "process_id": 0}
    peers |= {"coordinator_bind_address": peers["coordinator_address"], "cluster_detection_method": "deactivate"}
    eval(join.replace("()", "(**peers)"), {"jax": jax, "peers": peers})
    port = free_port()
    exec(start_server.replace("9999", str(port)), {"jax": jax})
    train([tokens()])
    server = ["--source", f"profiler=127.0.0.1:{port}"]
    seen = json.loads(tputop("profile", *server, "--yes", "--duration", "200ms", "--format", "json"))
    assert Path(seen["file"]).stat().st_size


@trial
def variables(*code):
    """Prints the environment in which JAX would load libtpu."""
    exec("\n".join(code), {"os": os})
    train([tokens()])
    print(json.dumps(dict(os.environ)))


@trial
def endless():
    weights, jitted = first_weights(), jax.jit(step)
    while True:
        weights = jitted(weights, tokens())
        with open("steps", "a") as steps:
            steps.write(".")
        time.sleep(0.02)


if __name__ == "__main__":
    TRIALS[sys.argv[1]](*sys.argv[2:])
