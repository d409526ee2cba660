"""The repository that jobs are sent from, and that their experiments return to."""

import hashlib
import io
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ruamel.yaml import YAML

from sigdoa.support.errors import InputError
from sigdoa.support.files import replacing
from stages.cluster.worker import Outcome, git, lacking, place

# Results and prose. A job is done if an experiment had the same settings and the same other files.
_NO_INPUTS = re.compile(
    r"reports/.*|docs/.*|tests/.*|.*\.md|(.*/)?\.gitignore|data/links/.*"
    r"|dvc\.lock|params\.yaml|experiments\.yaml"
)
DATASET_STAGES = ["generate", "off_grid"]


@dataclass(frozen=True)
class Job:
    name: str  # of its experiment, with a hash of all that decides it
    title: str
    params: bytes
    stages: list[str]
    dataset: str  # a hash of what decides its datasets


def _hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:10]


def _hashes_in(text: bytes) -> list[str]:
    return re.findall(r"md5: ([0-9a-f]{32}(?:\.dir)?)", text.decode())


def members(listing: bytes) -> list[str]:
    """The files of a folder that DVC caches."""
    return [entry["md5"] for entry in json.loads(listing)]


class Home:
    """Jobs get the tracked files as they are now, committed or not, as queued experiments do."""

    def __init__(self) -> None:
        self.folder = Path(".dvc/tmp/cluster").absolute()
        try:
            self.head = self._git("rev-parse", "--verify", "HEAD")
            self.prefix = self._git("rev-parse", "--show-prefix")
            name, email = re.split(" <|> ", self._git("var", "GIT_AUTHOR_IDENT"))[:2]
            self._git("status")  # without it, `stash` fails on a file that was only touched
            self.tree = self._git("rev-parse", f"{self._git('stash', 'create') or 'HEAD'}^{{tree}}")
            command = [sys.executable, "-m", "dvc", "cache", "dir"]
            cache = subprocess.run(command, capture_output=True, check=True).stdout
        except subprocess.CalledProcessError as error:
            reason = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"this needs git, DVC, a commit and an author: {reason}") from error
        self.cache = Path(os.fsdecode(cache.strip()))
        self.author = {
            f"GIT_{role}_{part}": value
            for role in ("AUTHOR", "COMMITTER")
            for part, value in [("NAME", name), ("EMAIL", email)]
        }
        entries = self._git("ls-tree", "-rz", self.tree).strip("\0").split("\0")
        self._files = dict(entry.split("\t", 1)[::-1] for entry in entries)
        self._code = _hash({k: v for k, v in self._files.items() if not _NO_INPUTS.fullmatch(k)})
        self.folder.mkdir(parents=True, exist_ok=True)

    def _git(self, *arguments: str) -> str:
        return os.fsdecode(git(Path(), *arguments)).strip()

    def file(self, revision: str, name: str) -> bytes:
        return git(Path(), "show", f"{revision}:./{name}")

    def job(self, stem: str, title: str, params: bytes, stages: list[str]) -> Job:
        settings = YAML(typ="safe").load(params)
        labels = settings.get("labels")
        own = {
            name: entry.get("off_grid")
            for name, entry in (labels.items() if isinstance(labels, dict) else [])
            if isinstance(entry, dict) and entry.get("off_grid")
        }
        dataset = _hash(self._code, settings.get("array"), settings.get("generate"), own)
        return Job(f"{stem}-{_hash(self._code, settings, stages)}", title, params, stages, dataset)

    def _reference(self, name: str) -> str:
        return f"refs/exps/{self.head[:2]}/{self.head[2:]}/{name}"

    def commit_of(self, job: Job, any_baseline: bool = False) -> str:
        """That of its experiment, or nothing if it has not run."""
        pattern = f"refs/exps/*/*/{job.name}" if any_baseline else self._reference(job.name)
        return self._git("for-each-ref", "--count=1", "--format=%(objectname)", pattern)

    @cached_property
    def pack(self) -> bytes:
        listed = git(Path(), "rev-list", "--objects", "--no-walk", self.head, self.tree)
        return git(Path(), "pack-objects", "--stdout", given=listed)

    def _own_lock(self) -> bytes:
        return self.file(self.tree, "dvc.lock") if "dvc.lock" in self._files else b""

    def lock(self, job: Job) -> bytes | None:
        """dvc.lock with the job's datasets built, if they were and the cache still holds them."""
        if not (path := self.folder / f"{job.dataset}.json").exists():
            return None
        built, lock = json.loads(path.read_bytes()), YAML(typ="safe").load(self._own_lock()) or {}
        if lacking([out["md5"] for stage in built.values() for out in stage["outs"]], self.cache):
            return None
        text = io.BytesIO()
        YAML().dump({"schema": "2.0", "stages": lock.get("stages", {}) | built}, text)
        return text.getvalue()

    def cached(self, lock: bytes | None) -> list[str]:
        """The objects that a job starts with: those of its lock, and of files under `dvc add`."""
        added = [name for name in self._files if name.endswith(".dvc")]
        texts = [lock or self._own_lock(), *(self.file(self.tree, name) for name in added)]
        names = [name for text in texts for name in _hashes_in(text)]
        for name in [name for name in names if name.endswith(".dir")]:
            if (listing := place(self.cache, name)).exists():
                names += members(listing.read_bytes())
        return sorted(set(names) - set(lacking(names, self.cache)))

    def receive(self, outcome: Outcome) -> list[str]:
        """Take in an experiment's commit. Returns the objects that its dvc.lock names."""
        git(Path(), "unpack-objects", given=outcome.pack)
        return _hashes_in(self.file(str(outcome.commit), "dvc.lock"))

    def keep(self, job: Job, commit: str) -> None:
        self._git("update-ref", self._reference(job.name), commit)

    def keep_dataset(self, job: Job, commit: str) -> None:
        stages = YAML(typ="safe").load(self.file(commit, "dvc.lock"))["stages"]
        labels = YAML(typ="safe").load(job.params)["labels"]
        built = {name: stages[name] for name in ["generate", *(f"off_grid@{n}" for n in labels)]}
        with replacing(self.folder / f"{job.dataset}.json") as scratch:
            scratch.write_bytes(json.dumps(built).encode())
