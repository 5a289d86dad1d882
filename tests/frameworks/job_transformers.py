"""The Trainer of Transformers, `fresh` or `resumed`, and TRL's `sft` and `grpo`, which are built on it."""

import sys

import tokenizers
import torch
import transformers
import truth

STEP_S = 0.3
STEPS = 50
LENGTH = 16
BATCH = 4
WORDS = ["<end>", *map(str, range(63))]
SETTINGS = {
    "output_dir": "output",
    "max_steps": STEPS,
    "logging_steps": 5,
    "per_device_train_batch_size": BATCH,
    "learning_rate": 3e-3,
    "use_cpu": True,
    "bf16": False,
    "gradient_checkpointing": False,
    "report_to": "none",
    "save_strategy": "no",
}


class Truth(transformers.TrainerCallback):
    def on_step_end(self, args, state, control, **_):
        truth.pad_step(STEP_S)
        truth.note(step=state.global_step, total_steps=state.max_steps)

    def on_log(self, args, state, control, logs, **_):
        truth.note(**{name: logs[name] for name in ("loss", "eval_loss", "reward") if name in logs})

    def on_save(self, args, state, control, **_):
        truth.note(checkpoint_step=state.global_step)


def tiny_model():
    sizes = {"vocab_size": len(WORDS), "n_positions": 32, "n_embd": 16, "n_layer": 1, "n_head": 2}
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0))


def tiny_tokenizer():
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: i for i, word in enumerate(WORDS)}, "<end>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>", pad_token="<end>")


def examples(count):
    rows = [(torch.arange(LENGTH) + first) % len(WORDS) for first in range(count)]
    return [{"input_ids": row, "labels": row} for row in rows]


def trainer(callbacks, **settings):
    arguments = transformers.TrainingArguments(**SETTINGS | settings)
    data = {"train_dataset": examples(80), "eval_dataset": examples(16)}
    return transformers.Trainer(tiny_model(), arguments, callbacks=callbacks, **data)


def fresh():
    # Saves are told of only at this level.
    transformers.logging.set_verbosity_info()
    truth.note(tokens_per_step=2 * BATCH * LENGTH)
    stops = {"eval_strategy": "steps", "eval_steps": 20, "save_strategy": "steps", "save_steps": 20}
    trainer([Truth()], gradient_accumulation_steps=2, include_num_input_tokens_seen="all", **stops).train()


def resumed():
    earlier = trainer([], max_steps=100, save_strategy="steps", save_steps=100, disable_tqdm=True)
    earlier.remove_callback(transformers.PrinterCallback)
    earlier.train()
    truth.note(checkpoint_step=100)
    trainer([Truth()], max_steps=100 + STEPS).train(resume_from_checkpoint=True)


def train_with_trl(trainer_class, settings, column, **options):
    import datasets

    tiny_model().save_pretrained("tiny")
    data = datasets.Dataset.from_dict({column: [" ".join(WORDS[first : first + 8]) for first in range(1, 41)]})
    options |= {"processing_class": tiny_tokenizer(), "callbacks": [Truth()]}
    trainer_class("tiny", args=settings, train_dataset=data, **options).train()


def sft():
    import trl

    train_with_trl(trl.SFTTrainer, trl.SFTConfig(**SETTINGS), "text")


def grpo():
    import trl

    def length(completions, **_):
        # TRL times a step itself and leaves out the callbacks, so the padding has to be here.
        truth.pad_step(STEP_S)
        return [float(len(completion)) for completion in completions]

    settings = trl.GRPOConfig(**SETTINGS, num_generations=2, max_completion_length=4)
    train_with_trl(trl.GRPOTrainer, settings, "prompt", reward_funcs=length)


transformers.set_seed(0)
{"fresh": fresh, "resumed": resumed, "sft": sft, "grpo": grpo}[sys.argv[1]]()
