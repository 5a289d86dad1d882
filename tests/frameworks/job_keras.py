"""Keras on JAX: `default` is fit() with no options, and `epochs` validates and saves after each of three epochs."""

import sys
from pathlib import Path

import keras
import numpy as np
import truth

EPOCHS, BATCHES = {"default": (1, 120), "epochs": (3, 40)}[sys.argv[1]]
CHECKPOINT = Path("model.keras")


class Truth(keras.callbacks.Callback):
    step = 0

    def on_train_batch_end(self, batch, logs):
        self.step += 1
        truth.pad_step(0.1)
        truth.note(step=self.step, total_steps=EPOCHS * BATCHES, loss=float(logs["loss"]))

    def on_epoch_end(self, epoch, logs):
        if "val_loss" in logs:
            truth.note(eval_loss=logs["val_loss"])
        if CHECKPOINT.exists():
            truth.note(checkpoint_step=self.step)
            CHECKPOINT.unlink()


keras.utils.set_random_seed(0)
inputs = np.random.normal(size=(BATCHES * 32, 16)).astype("float32")
targets = inputs.sum(1)
model = keras.Sequential([keras.Input((16,)), keras.layers.Dense(8, "relu"), keras.layers.Dense(1)])
model.compile("adam", "mse", metrics=["mae"])
if EPOCHS == 1:
    model.fit(inputs, targets, callbacks=[Truth()])
else:
    callbacks = [keras.callbacks.ModelCheckpoint(CHECKPOINT, verbose=1), Truth()]
    model.fit(inputs, targets, epochs=EPOCHS, validation_data=(inputs[:64], targets[:64] + 5), callbacks=callbacks)
