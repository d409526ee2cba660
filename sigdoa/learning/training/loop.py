"""The training loop of every network: progress, validation, checkpoints and resuming."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from rich.console import Console
from rich.progress import Progress
from torch import Tensor, nn

from sigdoa.learning.hardware import has_native_bfloat16, true_float32
from sigdoa.learning.training.optimisers import Updater
from sigdoa.support.errors import InputError
from sigdoa.support.files import replacing

_TIMED_STEPS = 10  # before the duration is announced
_STEPS_PER_NAN_CHECK = 100  # each check makes a GPU wait


@dataclass(frozen=True)
class Job:
    """One phase of a network's training."""

    name: str
    updater: Updater
    training_loss: Callable[[int], Tensor]  # of the batch with that step number
    validation_loss: Callable[[], Tensor]
    batch_size: int
    validation_interval: int  # steps
    precision: str  # float32 or bfloat16


def resolve_precision(precision: str, device: torch.device) -> str:
    if precision != "auto":
        return precision
    return "bfloat16" if has_native_bfloat16(device) else "float32"


def in_precision(precision: str, device: torch.device) -> AbstractContextManager[Any]:
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == "bfloat16")


@dataclass
class _Record:
    """How far training has come. A checkpoint holds it."""

    phase: int = 0
    step: int = 0  # of that phase
    curve: list[dict[str, float]] = field(default_factory=list)
    best_loss: float = math.inf
    best_weights: dict[str, Tensor] = field(default_factory=dict)


@true_float32()
def train(
    network: nn.Module, phases: Sequence[Callable[[], Job]], checkpoint: Path
) -> list[dict[str, float]]:
    """Run the phases in turn, and return the loss curve. Each ends with the best weights so far.

    Training resumes from `checkpoint` if that exists, so its name must identify the run.
    """
    record, saved = _Record(), None
    with suppress(FileNotFoundError):
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        record = _Record(**saved["record"])
        network.load_state_dict(saved["weights"])
    for phase in phases[record.phase :]:
        job = phase()
        if saved:
            _resume(job, record, saved)
        _run(network.train(), job, record, checkpoint)
        network.load_state_dict(record.best_weights)
        record.phase, record.step, saved = record.phase + 1, 0, None
    network.eval()
    checkpoint.unlink(missing_ok=True)  # an equal run beside this one may have finished first
    return record.curve


def _console() -> Console:
    return Console(stderr=True, highlight=False, markup=False, soft_wrap=True)


def _run(network: nn.Module, job: Job, record: _Record, checkpoint: Path) -> None:
    first, steps, device, console = record.step, job.updater.steps, job.updater.device, _console()
    total = torch.zeros((), device=device)
    started = time.perf_counter()
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(job.name, total=steps, completed=first)
        for step in range(first, steps):
            total += _take_step(job, step, device)
            progress.advance(bar)
            done = step + 1
            if done == first + 1:  # the first step is slow while kernels are chosen
                started = time.perf_counter()
            if done == first + 1 + _TIMED_STEPS:
                seconds = (time.perf_counter() - started) / _TIMED_STEPS * (steps - done)
                console.print(
                    f"{job.name}: {steps * job.batch_size:,} samples in {job.precision} on "
                    f"{device.type} will take about {timedelta(seconds=round(seconds))}"
                )
            if done % _STEPS_PER_NAN_CHECK == 0:
                _require_finite(job, total.item(), done)
            if done % job.validation_interval == 0 or done == steps:
                _validate(network, job, record, done, total.item() / (done - record.step))
                _save(network, job, record, checkpoint)
                total.zero_()


def _take_step(job: Job, step: int, device: torch.device) -> Tensor:
    with in_precision(job.precision, device):
        loss = job.training_loss(step)
    torch.autograd.backward(loss)
    job.updater.update(step)
    return loss.detach()


def _require_finite(job: Job, loss: float, step: int) -> None:
    if not math.isfinite(loss):
        raise InputError(f"{job.name}: the loss turned NaN by step {step}; lower learning_rate")


def _validate(network: nn.Module, job: Job, record: _Record, step: int, training: float) -> None:
    network.eval()
    with torch.no_grad():
        loss = job.validation_loss().item()
    network.train()
    _require_finite(job, training + loss, step)
    earlier = record.curve[-1]["samples"] if record.curve else 0
    samples = earlier + (step - record.step) * job.batch_size
    record.curve.append({"samples": samples, "training": training, "validation": loss})
    record.step = step
    if loss < record.best_loss:
        record.best_loss, record.best_weights = loss, copy.deepcopy(network.state_dict())


def _generator(job: Job) -> Any:
    return torch.cuda if job.updater.device.type == "cuda" else torch


def _save(network: nn.Module, job: Job, record: _Record, path: Path) -> None:
    state = {
        "record": vars(record),
        "weights": network.state_dict(),
        "optimisers": [optimiser.state_dict() for optimiser in job.updater.optimisers],
        "random": _generator(job).get_rng_state(),
    }
    with replacing(path) as scratch:
        torch.save(state, scratch)


def _resume(job: Job, record: _Record, state: dict[str, Any]) -> None:
    for optimiser, saved in zip(job.updater.optimisers, state["optimisers"], strict=True):
        optimiser.load_state_dict(saved)
    _generator(job).set_rng_state(state["random"])
    _console().print(f"{job.name}: resuming at step {record.step} of {job.updater.steps}")
