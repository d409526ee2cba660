"""Every feature timed beside its peer.

Usage: python -m benchmarks.speed [estimation] [command] [pipeline] [training] [reproduce]
Without arguments it runs all but the last.
"""

import os
import sys

import torch

from benchmarks import command, estimation, pipeline, training
from sigdoa.learning.hardware import best_device

# Training comes after the others that run in this process, because it tunes the allocator.
PARTS = {
    "estimation": estimation.main,
    "command": command.main,
    "pipeline": pipeline.main,
    "training": training.main,
    "reproduce": pipeline.reproduce,
}

if __name__ == "__main__":
    chosen = sys.argv[1:] or list(PARTS)[:-1]
    if not set(chosen) <= set(PARTS):
        sys.exit(__doc__)
    processor = torch.cpu.get_capabilities()["cpu_name"]
    print(f"{processor}, {os.cpu_count()} cores, {best_device()}, torch {torch.__version__}")
    for name in chosen:
        PARTS[name]()
