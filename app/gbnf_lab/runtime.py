"""Interpreter settings for a program that holds large, long-lived graphs."""

import gc
import sys


def tune() -> None:
    # By default the collector scans every grammar and trace far more often than it finds anything.
    gc.set_threshold(10_000, 4, 20)
    # How long a busy background thread may keep a key press, or the model's thread, waiting.
    sys.setswitchinterval(0.001)
