"""Every feature timed beside its peer.

Usage: python -m benchmarks.speed [estimation] [command] [pipeline] [training]
                                  [bfloat16] [float32] [reproduce]
Without arguments it runs the first four.
"""

import os
import sys
from collections.abc import Callable
from functools import partial

import torch

from benchmarks import command, estimation, pipeline, release, training
from sigdoa.learning.hardware import best_device

# Training comes after the others that run in this process, because it tunes the allocator.
PARTS: dict[str, Callable[[], None]] = {
    "estimation": estimation.main,
    "command": command.main,
    "pipeline": pipeline.main,
    "training": training.main,
    "bfloat16": partial(release.main, "bfloat16"),
    "float32": partial(release.main, "float32"),
    "reproduce": pipeline.reproduce,
}

if __name__ == "__main__":
    chosen = sys.argv[1:] or list(PARTS)[:4]
    if not set(chosen) <= set(PARTS):
        sys.exit(__doc__)
    processor = torch.cpu.get_capabilities()["cpu_name"]
    print(f"{processor}, {os.cpu_count()} cores, {best_device()}, torch {torch.__version__}")
    for name in chosen:
        PARTS[name]()
