"""A Flax loop that resumes from Orbax's last checkpoint. It is killed at step 30, and then in the middle of a save."""

import truth  # isort: skip

import os
import signal
import sys
import time
from pathlib import Path

import jax.numpy as jnp
import optax
import orbax.checkpoint as ocp
from absl import app, logging
from flax import nnx

STEPS, SAVE_EVERY = 80, 20
LAST_STEP_FROM = {0: 30, 20: 60, 40: STEPS}
CHECKPOINTS = Path("checkpoints").resolve()


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def wait_until_seen(step):
    """On a busy machine, a job this short could otherwise be over before tputop has found its log."""
    while not Path(f"seen-{os.getpid()}-{step}").exists():
        time.sleep(0.01)


def die_as_save_is_about_to_be_whole(event, arguments):
    if event == "os.rename" and Path(arguments[1]) == CHECKPOINTS / "60":
        die()


@nnx.jit
def train_step(model, optimizer, batch):
    loss, gradients = nnx.value_and_grad(lambda model: jnp.mean((model(batch)[:, 0] - batch.sum(1)) ** 2))(model)
    optimizer.update(model, gradients)
    return loss


def main(_):
    model = nnx.Linear(16, 1, rngs=nnx.Rngs(0))
    optimizer = nnx.Optimizer(model, optax.adam(1e-3), wrt=nnx.Param)
    with ocp.CheckpointManager(CHECKPOINTS) as manager:
        restored = manager.latest_step() or 0
        if restored:
            nnx.update(model, manager.restore(restored, args=ocp.args.StandardRestore(nnx.state(model))))
        if restored == 20:
            sys.addaudithook(die_as_save_is_about_to_be_whole)
        batch = jnp.ones((8, 16))
        # A restored model is compiled twice, and that is no part of a step's time.
        for _ in range(2):
            train_step(model, optimizer, batch)
        for step in range(restored + 1, STEPS + 1):
            began = time.time()
            loss = float(train_step(model, optimizer, batch))
            time.sleep(0.1)
            logging.info("step %d/%d: loss=%.4f", step, STEPS, loss)
            truth.note(step=step, seconds=time.time() - began)
            if step == LAST_STEP_FROM[restored]:
                wait_until_seen(step)
            if step % SAVE_EVERY == 0:
                manager.save(step, args=ocp.args.StandardSave(nnx.state(model)))
                manager.wait_until_finished()
            if step == 30 and not restored:
                die()


app.run(main)
