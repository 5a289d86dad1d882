"""Lightning over four epochs with validation, with its default `rich` bar or with its `tqdm` bar."""

import sys

import lightning
import torch
import truth
from lightning.pytorch.callbacks import RichProgressBar, TQDMProgressBar

EPOCHS, BATCHES = 4, 30
# The tqdm bar rounds to three digits and then pads with zeros, so 11.432 is shown as 11.40.
BAR, ROUNDING = {"rich": (RichProgressBar, ".3f"), "tqdm": (TQDMProgressBar, ".3g")}[sys.argv[1]]


def rounded(loss):
    return float(format(loss.item(), ROUNDING))


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(16, 1)

    def loss(self, batch):
        return ((self.layer(batch)[:, 0] - batch.sum(1)) ** 2).mean()

    def training_step(self, batch, _):
        loss = self.loss(batch)
        self.log("train_loss", loss, prog_bar=True)
        truth.pad_step(0.15)
        truth.note(step=self.global_step + 1, total_steps=EPOCHS * BATCHES, loss=rounded(loss))
        return loss

    def validation_step(self, batch, _):
        # The offset keeps this loss from being taken for the training's by chance.
        loss = self.loss(batch) + 100
        self.log("val_loss", loss, prog_bar=True)
        truth.note(eval_loss=rounded(loss))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 1e-2)


def batches(count):
    return torch.utils.data.DataLoader(torch.randn(count * 8, 16), batch_size=8)


torch.manual_seed(0)
trainer = lightning.Trainer(accelerator="cpu", max_epochs=EPOCHS, callbacks=[BAR()], enable_checkpointing=False)
trainer.fit(Model(), batches(BATCHES), batches(1))
