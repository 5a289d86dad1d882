"""`python -m tputop`, for where pip's folder of commands is not on PATH."""

import os
import signal
import sys

from .command import executable

# Python ignores these signals, and a command that tputop wraps would inherit that.
for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(ignored, signal.SIG_DFL)
try:
    os.execv(executable(), ["tputop", *sys.argv[1:]])
except OSError as error:
    sys.exit(f"tputop: {error}")
