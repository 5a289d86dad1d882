"""A Flax NNX loop that reads with Grain, saves in the background with Orbax, and logs with absl."""

from pathlib import Path

import grain
import jax.numpy as jnp
import numpy as np
import optax
import orbax.checkpoint as ocp
import truth
from absl import app, logging
from flax import nnx

STEPS = 120
CHECKPOINTS = Path("checkpoints").resolve()


def example(index):
    return np.random.default_rng(index).normal(size=16).astype("float32")


@nnx.jit
def train_step(model, optimizer, batch):
    loss, gradients = nnx.value_and_grad(lambda model: jnp.mean((model(batch)[:, 0] - batch.sum(1)) ** 2))(model)
    optimizer.update(model, gradients)
    return loss


def main(_):
    model = nnx.Linear(16, 1, rngs=nnx.Rngs(0))
    optimizer = nnx.Optimizer(model, optax.adam(1e-3), wrt=nnx.Param)
    batches = grain.MapDataset.range(STEPS * 8).map(example).batch(8).to_iter_dataset(grain.ReadOptions(num_threads=1))
    with ocp.CheckpointManager(CHECKPOINTS, options=ocp.CheckpointManagerOptions(save_interval_steps=50)) as manager:
        for step, batch in enumerate(batches, 1):
            loss = float(train_step(model, optimizer, batch))
            truth.note_orbax_checkpoint(CHECKPOINTS)
            truth.pad_step(0.1)
            truth.note(step=step, total_steps=STEPS, loss=loss)
            if step % 5 == 0:
                logging.info("step %d/%d: loss=%.4f", step, STEPS, loss)
            manager.save(step, args=ocp.args.StandardSave(nnx.state(model)))
    truth.note_orbax_checkpoint(CHECKPOINTS)


app.run(main)
