"""One worker, as home sees it: a job is sent with its data, and its results are fetched."""

import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial
from itertools import count
from typing import Any, TypeVar

import cloudpickle
from distributed import KilledWorker

from stages.cluster import worker
from stages.cluster.home import Home, members

T = TypeVar("T")

cloudpickle.register_pickle_by_value(worker)


class WorkerLostError(Exception):
    """It died or left. Its job can go to another."""


class Remote:
    def __init__(self, client: Any, address: str, home: Home) -> None:
        self.client, self.address, self.home = client, address, home

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Dask would wait for ever for the worker that a call is pinned to."""
        key = f"{function.__name__}-{uuid.uuid4()}"
        # Only a lambda makes Dask use cloudpickle, which sends the function's source along.
        future = self.client.submit(lambda: function(*arguments), key=key, workers=self.address)
        while self.client.status == "running":
            try:
                return future.result(timeout=1)
            except TimeoutError:
                if self.address not in self.client.nthreads():
                    break
            except (CancelledError, KilledWorker):
                break
        raise WorkerLostError

    def send(self, names: list[str]) -> None:
        read = partial(worker.read, folder=self.home.cache)
        for name in self.call(worker.lacking, names):
            _copy(name, read, partial(self.call, worker.write))

    def fetch(self, names: list[str]) -> None:
        """Those that the worker has. dvc.lock also names files that git tracks instead."""
        cache, wanted = self.home.cache, worker.lacking(sorted(set(names)), self.home.cache)
        for name in set(wanted) - set(self.call(worker.lacking, wanted)):
            _copy(name, partial(self.call, worker.read), partial(worker.write, folder=cache))
        listings = [worker.place(cache, name) for name in names if name.endswith(".dir")]
        if inside := [n for path in listings if path.exists() for n in members(path.read_bytes())]:
            self.fetch(inside)


def _copy(name: str, read: Callable[[str, int], bytes], write: Callable[..., None]) -> None:
    transfer = uuid.uuid4().hex
    for offset in count(0, worker.CHUNK):
        write(name, transfer, chunk := read(name, offset))
        if len(chunk) < worker.CHUNK:
            return
