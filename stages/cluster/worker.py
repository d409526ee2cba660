"""What runs on a worker. Its source travels with each call, so it imports none of the project."""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distributed import get_worker

CHUNK = 2**23  # bytes of a file that travel at a time

# Runs its arguments, and kills them all once its input closes, as it does when the worker dies.
_TETHERED = 'exec 3<&0; (read _ <&3; kill -9 0) & "$@" < /dev/null'
_GPUS = """
from torch import cuda
print(*(cuda.get_device_properties(number).uuid for number in range(cuda.device_count())))
"""
_THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


@dataclass(frozen=True)
class Order:
    name: str  # of the experiment
    head: str  # the commit that it begins from
    tree: str  # the tracked files as they are at home
    pack: bytes  # git's objects for those two
    prefix: str  # the project's folder in the repository
    author: dict[str, str]  # git's environment variables
    files: dict[str, bytes]  # to write over the tree's
    stages: list[str]
    gpu: str | None
    checkpoints: str | None  # a folder that outlives the worker, if home knows one
    topic: str  # for progress


@dataclass(frozen=True)
class Outcome:
    log: str
    commit: str | None = None  # None if it failed
    pack: bytes = b""


def git(
    folder: Path, *arguments: str, given: bytes = b"", env: dict[str, str] | None = None
) -> bytes:
    command = ["git", *arguments]
    return subprocess.run(
        command, cwd=folder, input=given, env=env, capture_output=True, check=True
    ).stdout


def gpus() -> list[str]:
    """Those that a job would see. Asking in this process would keep PyTorch in its memory."""
    listed = subprocess.run([sys.executable, "-c", _GPUS], capture_output=True, text=True).stdout
    return [f"GPU-{name}" for name in listed.split()]


def cache() -> Path:
    """This worker's DVC cache."""
    return Path(get_worker().local_directory, "cache").absolute()


def place(folder: Path, name: str) -> Path:
    """Where a DVC cache keeps the object with this hash."""
    return folder / "files" / "md5" / name[:2] / name[2:]


def lacking(names: list[str], folder: Path | None = None) -> list[str]:
    return [name for name in names if not place(folder or cache(), name).exists()]


def read(name: str, offset: int, folder: Path | None = None) -> bytes:
    with place(folder or cache(), name).open("rb") as file:
        file.seek(offset)
        return file.read(CHUNK)


def write(name: str, transfer: str, chunk: bytes, folder: Path | None = None) -> None:
    """A short chunk is the last, and puts the object in its place."""
    path = place(folder or cache(), name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with (scratch := path.with_name(f".{transfer}.tmp")).open("ab") as file:
        file.write(chunk)
    if len(chunk) < CHUNK:
        scratch.chmod(0o444)
        scratch.replace(path)


def run(order: Order) -> Outcome:
    """One `dvc exp run`, in a shallow clone of its own."""
    environment = _environment(order)
    with tempfile.TemporaryDirectory(dir=cache().parent) as folder:
        root, log = Path(folder, "clone"), Path(folder, "log")
        project = _clone(order, root, environment)
        for command in [
            ["checkout", "--allow-missing"],
            ["exp", "run", "-n", order.name, *order.stages],
        ]:
            if not _dvc(command, project, environment, log, order):
                return Outcome(log.read_text("utf-8", "replace"))
        listed = git(root, "for-each-ref", "--format=%(objectname)", f"refs/exps/*/*/{order.name}")
        commit = listed.decode().strip()
        wanted = f"{commit}\n^{order.head}\n".encode()
        pack = git(root, "pack-objects", "--revs", "--stdout", given=wanted)
        return Outcome(log.read_text("utf-8", "replace"), commit, pack)


def _environment(order: Order) -> dict[str, str]:
    # Dask's own setting for malloc slows training, and the others would name another repository.
    foreign = ("MALLOC_", "GIT_", "DVC_ROOT", "DVC_EXP_")
    return {
        **{key: value for key, value in os.environ.items() if not key.startswith(foreign)},
        **dict.fromkeys(_THREADS, str(get_worker().state.nthreads)),
        **({"CUDA_VISIBLE_DEVICES": order.gpu} if order.gpu else {}),
        **order.author,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
        "DVC_NO_ANALYTICS": "1",
        "PYTHONUNBUFFERED": "1",
    }


def _clone(order: Order, root: Path, environment: dict[str, str]) -> Path:
    """Returns the project's folder."""
    root.mkdir()
    git(root, "init", env=environment)
    git(root, "index-pack", "--stdin", given=order.pack, env=environment)
    (root / ".git/shallow").write_text(order.head + "\n")
    for command in [
        ["config", "user.name", order.author["GIT_AUTHOR_NAME"]],
        ["config", "user.email", order.author["GIT_AUTHOR_EMAIL"]],
        ["checkout", "-b", "job", order.head],
        ["read-tree", "-u", "--reset", order.tree],
    ]:
        git(root, *command, env=environment)
    project = root / order.prefix
    for name, contents in order.files.items():
        (project / name).write_bytes(contents)
    (project / ".dvc/config.local").write_text(
        f'[core]\nsite_cache_dir = "{root.parent}"\n[cache]\ndir = "{cache()}"\n'
    )
    checkpoints = Path(order.checkpoints or cache().parents[1] / "checkpoints")
    checkpoints.mkdir(exist_ok=True)
    (project / ".checkpoints").symlink_to(checkpoints)
    return project


def _dvc(
    arguments: list[str], project: Path, environment: dict[str, str], log: Path, order: Order
) -> bool:
    """Whether it succeeded. It is stopped if nobody waits for it any more."""
    own: Any = get_worker()
    task = own.state.tasks[own.get_current_task()]
    command = ["sh", "-c", _TETHERED, "job", sys.executable, "-m", "dvc", *arguments]
    with log.open("ab") as output, log.open(encoding="utf-8", errors="replace") as followed:
        with subprocess.Popen(
            command,
            cwd=project,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process:
            while task.state != "cancelled":
                ended = process.poll() is not None
                for stage in re.findall(r"^Running stage '(.+)':", followed.read(), re.M):
                    own.log_event(order.topic, [order.name, stage])
                if ended:
                    break
                time.sleep(0.1)
        return not process.returncode
