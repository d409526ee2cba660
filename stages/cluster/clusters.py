"""The three places where jobs can run: this machine, a Dask scheduler's workers, or Slurm."""

import argparse
import logging
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from dask.system import CPU_COUNT
from distributed import Client, LocalCluster
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from sigdoa.support.errors import InputError
from stages.cluster import worker

_USUAL_JOBS = 2
_CONNECTING = 10  # seconds


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", "-j", type=int, help="at a time; by default one per GPU, or 2")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster that is running")
    place.add_argument(
        "--slurm", nargs="*", metavar="KEY=VALUE", help="arguments of dask-jobqueue's SLURMCluster"
    )


@contextmanager
def connected(options: argparse.Namespace, folder: Path) -> Iterator[Any]:
    """A client. Clusters that start here use TLS, since anyone who reaches one can run code."""
    if options.jobs is not None and (options.jobs < 1 or options.scheduler):
        raise InputError("--jobs must be positive, and is not for --scheduler")
    with ExitStack() as stack:
        if options.scheduler:
            target = options.scheduler
        elif options.slurm is not None:
            target = stack.enter_context(_slurm(options.slurm, options.jobs or _USUAL_JOBS, folder))
        else:
            target = stack.enter_context(_local(options.jobs, folder))
        try:
            client = stack.enter_context(Client(target, timeout=_CONNECTING))
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot reach a scheduler at {target}: {error}") from error
        yield client


def _local(jobs: int | None, folder: Path) -> Any:
    jobs = jobs or len(worker.gpus()) or min(_USUAL_JOBS, CPU_COUNT)
    # The workers inherit this, so that Ctrl-C leaves it to us to close them.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return LocalCluster(
            n_workers=jobs,
            threads_per_worker=max(1, CPU_COUNT // jobs),
            memory_limit=0,
            local_directory=str(folder),
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        )
    finally:
        signal.signal(signal.SIGINT, handler)


def _slurm(pairs: list[str], jobs: int, folder: Path) -> Any:
    """One worker for each Slurm job. One that runs out of time is submitted again."""
    from dask_jobqueue import SLURMCluster

    usual = {
        "processes": 1,
        "security": True,
        "shared_temp_directory": str(folder),
        "log_directory": str(folder),
        "scheduler_options": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    try:
        given = {k: YAML(typ="safe").load(v) for k, _, v in (p.partition("=") for p in pairs)}
        cluster = SLURMCluster(**usual | given)
    except (TypeError, ValueError, YAMLError) as error:
        raise InputError(f"--slurm: {' '.join(str(error).split())}") from error
    # Dask submits in the background, and would wait for ever for jobs that Slurm refuses.
    trial = subprocess.run(
        "sbatch --test-only", shell=True, input=cluster.job_script(), capture_output=True, text=True
    )
    if trial.returncode:
        cluster.close()
        raise InputError(f"--slurm: {' '.join(trial.stderr.split())}")
    cluster.adapt(minimum_jobs=jobs, maximum_jobs=jobs)
    return cluster
