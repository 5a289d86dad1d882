"""MaxText's own trainer, with a tiny model, synthetic data, evaluations and saves in the background."""

import runpy
import sys
from pathlib import Path

import truth
from maxtext.common.metric_logger import MetricLogger

OUTPUT = Path("output").resolve()
CHECKPOINTS = OUTPUT / "tiny/checkpoints"
STEPS, BATCH, LENGTH = 50, 2, 32
SETTINGS = f"""
    run_name=tiny base_output_directory={OUTPUT} hardware=cpu skip_jax_distributed_system=true dataset_type=synthetic
    base_emb_dim=64 base_num_query_heads=1 base_num_kv_heads=1 head_dim=64 base_mlp_dim=64 base_num_decoder_layers=1
    vocab_size=128 max_target_length={LENGTH} max_prefill_predict_length=16 per_device_batch_size={BATCH}
    attention=dot_product dtype=float32 enable_goodput_recording=false monitor_goodput=false log_config=true
    steps={STEPS} learning_rate=1e-3 checkpoint_period=20 eval_interval=30 eval_steps=2
"""
write_metrics = MetricLogger.write_metrics


def note_and_write_metrics(logger, metrics, step, metric_type="train"):
    """MaxText has no callbacks, and this is where its figures pass on their way to the log."""
    if metric_type == "train":
        truth.note_orbax_checkpoint(CHECKPOINTS)
        truth.pad_step(0.3)
        truth.note(step=step, total_steps=STEPS, loss=float(metrics["scalar"]["learning/loss"]))
    elif metric_type == "eval":
        truth.note(eval_loss=float(metrics["scalar"]["eval/avg_loss"]))
    write_metrics(logger, metrics, step, metric_type)


MetricLogger.write_metrics = note_and_write_metrics
truth.note(tokens_per_step=BATCH * LENGTH)
sys.argv += SETTINGS.split()
try:
    runpy.run_module("maxtext.trainers.pre_train.train", run_name="__main__", alter_sys=True)
finally:
    truth.note_orbax_checkpoint(CHECKPOINTS)
