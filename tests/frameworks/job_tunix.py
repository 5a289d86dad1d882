"""Tunix's trainer for fine-tuning, with evaluations and a last save, at the log level INFO."""

from pathlib import Path

import jax.numpy as jnp
import numpy as np
import optax
import truth
from absl import app
from flax import nnx
from tunix.sft import hooks, peft_trainer

STEPS = 70
CHECKPOINTS = Path("checkpoints").resolve()


class Truth(hooks.TrainingHooks):
    def __init__(self):
        self.eval_losses = []

    def on_train_step_end(self, trainer, step, loss, *_):
        truth.note_orbax_checkpoint(CHECKPOINTS)
        truth.note(step=step, total_steps=STEPS, loss=float(loss))

    def on_train_step_start(self, trainer):
        truth.pad_step(0.2)

    def on_eval_step_end(self, trainer, loss):
        # What Tunix calls the evaluation loss in its log is the mean of all evaluations so far.
        self.eval_losses.append(float(loss))
        truth.note(eval_loss=float(np.mean(self.eval_losses)))

    def ignore(self, trainer):
        pass

    on_train_start = on_train_end = on_eval_step_start = ignore


def loss_of(model, batch):
    return jnp.mean((model(batch)[:, 0] - batch.sum(1)) ** 2) / 10


def batches(count):
    return list(np.random.default_rng(count).normal(size=(count, 8, 16)).astype("float32"))


def main(_):
    settings = peft_trainer.TrainingConfig(
        eval_every_n_steps=30, max_steps=STEPS, checkpoint_root_directory=str(CHECKPOINTS)
    )
    trainer = peft_trainer.PeftTrainer(nnx.Linear(16, 1, rngs=nnx.Rngs(0)), optax.adam(1e-2), settings)
    trainer.with_loss_fn(loss_of).with_gen_model_input_fn(lambda batch: {"batch": batch})
    trainer.with_training_hooks(Truth())
    trainer.train(batches(STEPS), batches(1))
    truth.note_orbax_checkpoint(CHECKPOINTS)


app.run(main)
