"""Finds the code in tputop's advice: in its table of cures, in its other messages, and in the docs."""

import os
import re
import subprocess
from pathlib import Path

from program import ROOT, TPUTOP

# In the table, anything that is not plain prose. A row that ends in a line to paste has no full stop.
ANY_CODE = re.compile(r"\w\(|=|--\w|\w_\w|\w\.\w|::|\$|`|/\w+/|\btputop (?!can |names )\w|: [^:]*\w[^.:]*[^.:\s]\s*$")
# Elsewhere most code is tputop's own, which other tests run. This is a framework's call or variable.
FRAMEWORK_CODE = re.compile(
    r"\b(jax|flax|optax|ocp|grain|torch|torch_xla|xr|xp|tf)\.[\w.]+\("
    r"|\b(JAX|XLA|PT_XLA|PJRT|LIBTPU|TPU|TF|VLLM|ENABLE|USE|PROMETHEUS)_[A-Z_]+=\S"
)


def other_texts():
    texts = [text.decode() for text in re.findall(rb"[ -~]{8,}", Path(TPUTOP).read_bytes())]
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        texts += page.read_text(encoding="utf-8").splitlines()
    return [text for text in texts if FRAMEWORK_CODE.search(text)]


REMEDIES = subprocess.check_output([os.environ["PRINT_REMEDIES"]], text=True).splitlines()
OTHER_TEXTS = other_texts()
# The patterns of the code that some test runs.
TRIED = []


def matches(pattern):
    return sorted({found[0] for text in REMEDIES + OTHER_TEXTS for found in re.finditer(pattern, text)})


def advised(pattern):
    """Every spelling that tputop has of some code, for a test to run. The code then counts as tried."""
    TRIED.append(pattern)
    return matches(pattern)


def left_over(texts, code, patterns):
    """The texts that still have code in them once the matches of the patterns are taken out."""
    known = re.compile("|".join(sorted(patterns, key=len, reverse=True)))
    return [text for text in texts if code.search(known.sub(" ", text))]
