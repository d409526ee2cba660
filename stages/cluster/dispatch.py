"""Handing jobs to free workers until all have ended."""

import argparse
import time
import uuid
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from sigdoa.support.errors import InputError
from stages.cluster import worker
from stages.cluster.clusters import connected
from stages.cluster.home import DATASET_STAGES, Home, Job
from stages.cluster.remote import Remote, WorkerLostError

_MOST_LOSSES = 3  # of its worker, before a job counts as the cause
_MOST_WORKERS = 1024
_SHOWN_LINES = 8  # of a failed job's output
_PATIENCE = 10  # seconds without a worker, before that is said


@dataclass(frozen=True)
class _Assignment:
    job: Job
    address: str
    gpu: str | None
    prepares: bool  # it builds only the datasets, which other jobs wait for


def run_jobs(home: Home, jobs: list[Job], options: argparse.Namespace, total: int) -> list[Job]:
    """Run those of `total` jobs that are missing, and return the ones that failed."""
    jobs = list({job.name: job for job in jobs}.values())
    print(f"{len(jobs)} of {total} jobs to run.", flush=True)
    if not jobs:
        return []
    checkpoints = None if options.scheduler else str(Path(".checkpoints").absolute())
    try:
        # The client closes first, which ends the calls that the pool's threads wait for.
        with ThreadPoolExecutor(_MOST_WORKERS) as pool, connected(options, home.folder) as client:
            return _Dispatcher(client, home, jobs, checkpoints).run(pool)
    except KeyboardInterrupt:
        raise InputError("stopped; the same command runs what is missing") from None


class _Dispatcher:
    """A worker runs one job at a time, on all its threads, and with a GPU that no other job has."""

    def __init__(self, client: Any, home: Home, jobs: list[Job], checkpoints: str | None) -> None:
        self.client, self.home, self.checkpoints = client, home, checkpoints
        self.waiting, self.total, self.topic = list(jobs), len(jobs), uuid.uuid4().hex
        self.running: dict[Future[worker.Outcome], _Assignment] = {}
        self.started = time.monotonic()
        self.failed: list[Job] = []
        self.losses: Counter[str] = Counter()
        self.gpus: dict[str, Future[list[str]]] = {}
        self.locks = {job.dataset: home.lock(job) for job in {j.dataset: j for j in jobs}.values()}
        client.subscribe_topic(self.topic, lambda event: self._say(*event[1]))

    def _say(self, name: str, text: str) -> None:
        ended = self.total - len(self.waiting) - len(self.running)
        elapsed = timedelta(seconds=round(time.monotonic() - self.started))
        print(f"{elapsed} [{ended}/{self.total}] {name}: {text}\n", end="", flush=True)

    def run(self, pool: ThreadPoolExecutor) -> list[Job]:
        idle_since, said = time.monotonic(), False
        while self.waiting or self.running:
            for address in self._workers():
                if address not in self.gpus:
                    self.gpus[address] = pool.submit(self._remote(address).call, worker.gpus)
                if assignment := self._assign(address):
                    job = assignment.job
                    self.waiting.remove(job)
                    self.running[pool.submit(self._attempt, assignment)] = assignment
                    what = "its datasets" if assignment.prepares else job.title or "params.yaml"
                    self._say(job.name, f"{what} on {address}")
            if not self.running:
                if not said and time.monotonic() - idle_since > _PATIENCE:
                    self._say("cluster", "waiting for a worker")
                    said = True
                time.sleep(0.2)
                continue
            for future in wait(self.running, 0.5, FIRST_COMPLETED).done:
                self._conclude(self.running.pop(future), future)
            idle_since, said = time.monotonic(), False
        return self.failed

    def _workers(self) -> list[str]:
        with suppress(OSError):
            if self.client.status == "running":
                return list(self.client.nthreads())
        raise InputError("the scheduler is gone; the same command runs what is missing")

    def _remote(self, address: str) -> Remote:
        return Remote(self.client, address, self.home)

    def _assign(self, address: str) -> _Assignment | None:
        busy, asked = self.running.values(), self.gpus[address]
        if not asked.done() or any(own.address == address for own in busy):
            return None
        try:
            free = sorted(set(asked.result()) - {own.gpu for own in busy})
        except WorkerLostError:
            del self.gpus[address]
            return None
        except Exception as error:
            raise InputError(
                f"{address} cannot run jobs: {' '.join(str(error).split())}"
            ) from error
        if asked.result() and not free:
            return None
        unfinished = {own.job.dataset for own in busy if own.prepares}
        for job in self.waiting:
            if job.dataset not in unfinished:
                sharing = sum(other.dataset == job.dataset for other in self.waiting)
                prepares = sharing > 1 and self.locks[job.dataset] is None
                return _Assignment(job, address, next(iter(free), None), prepares)
        return None

    def _attempt(self, assignment: _Assignment) -> worker.Outcome:
        """An experiment appears at home only once all its files are there."""
        home, job, remote = self.home, assignment.job, self._remote(assignment.address)
        lock = self.locks[job.dataset]
        order = worker.Order(
            name=job.name,
            head=home.head,
            tree=home.tree,
            pack=home.pack,
            prefix=home.prefix,
            author=home.author,
            files={"params.yaml": job.params, **({"dvc.lock": lock} if lock else {})},
            stages=job.stages,
            gpu=assignment.gpu,
            checkpoints=self.checkpoints,
            topic=self.topic,
        )
        remote.send(home.cached(lock))
        outcome = remote.call(
            worker.run, replace(order, stages=DATASET_STAGES) if assignment.prepares else order
        )
        if outcome.commit:
            remote.fetch(home.receive(outcome))
            (home.keep_dataset if assignment.prepares else home.keep)(job, outcome.commit)
        return outcome

    def _conclude(self, assignment: _Assignment, future: Future[worker.Outcome]) -> None:
        job = assignment.job
        try:
            outcome = future.result()
        except WorkerLostError:
            self.losses[job.name] += 1
            if self.losses[job.name] < _MOST_LOSSES:
                self.waiting.insert(0, job)
                return self._say(job.name, f"lost the worker {assignment.address}; trying again")
            outcome = worker.Outcome(f"{_MOST_LOSSES} workers were lost while they ran it")
        except Exception as error:  # such as a full disk, which need not stop the other jobs
            outcome = worker.Outcome(f"{error} {getattr(error, 'stderr', '')}")
        log = self.home.folder / f"{job.name}.log"
        log.write_text(outcome.log, encoding="utf-8")
        if not outcome.commit:
            self.failed.append(job)
            tail = "\n    ".join(outcome.log.strip().splitlines()[-_SHOWN_LINES:])
            return self._say(job.name, f"FAILED {job.title}\n    {tail}\n    All of it: {log}")
        if assignment.prepares:
            self.locks[job.dataset] = self.home.lock(job) or b""  # never None: once is enough
            return self.waiting.insert(0, job)
        return self._say(job.name, "done")
