"""The training loop of every network: progress, validation, checkpoints and resuming."""

import copy
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from rich.console import Console
from rich.progress import Progress
from torch import Tensor, nn

from sigdoa.errors import InputError
from sigdoa.files import replacing
from sigdoa.learning.hardware import has_native_bfloat16
from sigdoa.learning.training.optimisers import Updater

_TIMED_STEPS = 10  # before the duration is announced
_STEPS_PER_NAN_CHECK = 100  # each check makes a GPU wait


@dataclass(frozen=True)
class Job:
    name: str
    network: nn.Module
    updater: Updater
    training_loss: Callable[[int], Tensor]  # of the batch with that step number
    validation_losses: Callable[[], Iterable[Tensor]]
    batch_size: int
    validation_interval: int  # steps
    precision: str  # float32 or bfloat16


def resolve_precision(precision: str, device: torch.device) -> str:
    if precision != "auto":
        return precision
    return "bfloat16" if has_native_bfloat16(device) else "float32"


def train(job: Job, checkpoint: Path) -> list[dict[str, float]]:
    """Leave the network at its best validation loss, and return the loss curve.

    Training resumes from `checkpoint` if that exists, so its name must identify the run.
    """
    steps = job.updater.steps
    device = job.updater.parameters[0].device
    console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
    record: dict[str, Any] = {"step": 0, "curve": [], "best_loss": math.inf}
    if checkpoint.exists():
        record = _restore(job, checkpoint, device)
        console.print(f"{job.name}: resuming at step {record['step']} of {steps}")
    first = record["step"]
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
                _validate(job, record, done, total.item() / (done - record["step"]))
                _save(job, record, checkpoint, device)
                total.zero_()
    job.network.load_state_dict(record["best_weights"])
    job.network.eval()
    checkpoint.unlink()
    return list(record["curve"])


def _take_step(job: Job, step: int, device: torch.device) -> Tensor:
    with torch.autocast(device.type, torch.bfloat16, enabled=job.precision == "bfloat16"):
        loss = job.training_loss(step)
    torch.autograd.backward(loss)
    job.updater.update(step)
    return loss.detach()


def _require_finite(job: Job, loss: float, step: int) -> None:
    if not math.isfinite(loss):
        raise InputError(f"{job.name}: the loss turned NaN by step {step}; lower learning_rate")


def _validate(job: Job, record: dict[str, Any], step: int, training_loss: float) -> None:
    job.network.eval()
    with torch.no_grad():
        loss = torch.stack(list(job.validation_losses())).mean().item()
    job.network.train()
    _require_finite(job, training_loss + loss, step)
    record["step"] = step
    record["curve"].append(
        {"samples": step * job.batch_size, "training": training_loss, "validation": loss}
    )
    if loss < record["best_loss"]:
        record.update(best_loss=loss, best_weights=copy.deepcopy(job.network.state_dict()))


def _save(job: Job, record: dict[str, Any], path: Path, device: torch.device) -> None:
    state = {
        "record": record,
        "weights": job.network.state_dict(),
        "optimisers": [optimiser.state_dict() for optimiser in job.updater.optimisers],
        "random": (torch.cuda if device.type == "cuda" else torch).get_rng_state(),
    }
    with replacing(path) as scratch:
        torch.save(state, scratch)


def _restore(job: Job, path: Path, device: torch.device) -> dict[str, Any]:
    state = torch.load(path, map_location="cpu", weights_only=True)
    job.network.load_state_dict(state["weights"])
    for optimiser, saved in zip(job.updater.optimisers, state["optimisers"], strict=True):
        optimiser.load_state_dict(saved)
    (torch.cuda if device.type == "cuda" else torch).set_rng_state(state["random"])
    return dict(state["record"])
