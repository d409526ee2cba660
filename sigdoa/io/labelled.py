"""A user's HDF5 file of observations with their angles. docs/formats.md describes it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

import h5py
import numpy as np

from sigdoa.model.covariance import noise_power, sample_covariance
from sigdoa.support.batches import Batch, chunks
from sigdoa.support.errors import InputError, MissingFileError
from sigdoa.support.linalg import adjoint
from sigdoa.support.settings import Array, counts_of

FORMAT_VERSION = 1
Role = Literal["training", "validation", "test"]
_HELD_OUT = 0.2  # of a file without groups that is both trained on and scored on
_CHUNK_ENTRIES = 2**20
_ROUNDING = 1e-4  # of a covariance's largest entry


@dataclass(frozen=True)
class Labelled:
    """Some rows of such a file."""

    path: Path
    column: str  # the full name of their covariances or snapshots
    shape: tuple[int, int]  # of one of those
    most: int  # sources in any row of the file's group
    rows: Batch  # [n], ascending
    angles: Batch  # [n, K] degrees, ascending, with NaN beyond each row's count
    snr_db: Batch  # [n], NaN if not given

    @property
    def has_snapshots(self) -> bool:
        return self.column.endswith("snapshots")

    @property
    def sources(self) -> Batch:
        return np.isfinite(self.angles).sum(-1)

    @property
    def counts(self) -> tuple[int, ...]:
        return counts_of(self.sources.tolist())

    def where(self, chosen: Batch) -> "Labelled":
        columns = {name: getattr(self, name)[chosen] for name in ("rows", "angles", "snr_db")}
        return replace(self, **columns)

    def observations(self) -> Iterator[tuple[Batch, Batch]]:
        """Chunks of covariances and of the column itself, both at unit noise power."""
        with h5py.File(self.path) as file:
            for part in chunks(len(self.rows), self.shape[0] * max(self.shape), _CHUNK_ENTRIES):
                rows = self.rows[part]
                values = _complex(_read(self.path, file[self.column], rows))
                self._require(np.isfinite(values).all((1, 2)), rows, "holds NaN or infinity")
                self._require(values.any((1, 2)), rows, "is all zeros")
                r = sample_covariance(values) if self.has_snapshots else values
                rounding = _ROUNDING * np.abs(r).max((1, 2))
                hermitian = np.abs(r - adjoint(r)).max((1, 2)) <= rounding
                self._require(hermitian, rows, "is not Hermitian")
                r = (r + adjoint(r)) / 2
                eigenvalues = np.linalg.eigvalsh(r)
                self._require(eigenvalues[:, 0] >= -rounding, rows, "has a negative eigenvalue")
                noise = noise_power(eigenvalues, self.most)[:, np.newaxis, np.newaxis]
                yield r / noise, values / (np.sqrt(noise) if self.has_snapshots else noise)

    def _require(self, holds: Any, rows: Batch, fault: str) -> None:
        if not holds.all():
            raise InputError(f"{self.path}: {self.column}[{rows[holds.argmin()]}] {fault}")


def _read(path: Path, column: h5py.Dataset, rows: Any = ()) -> Batch:
    try:
        return column[rows]
    except OSError as error:
        raise InputError(f"{path}: {column.name[1:]} cannot be read: {error}") from error


def _complex(values: Batch) -> Batch:
    """MATLAB names the two parts of a complex number otherwise than h5py does."""
    return (values["real"] + 1j * values["imag"] if values.dtype.names else values).astype(complex)


def _opened(path: Path) -> h5py.File:
    if not path.is_file():
        raise MissingFileError(path)
    try:
        return h5py.File(path)
    except OSError as error:
        raise InputError(f"{path} cannot be opened as an HDF5 file: {error}") from error


def validation_rows(path: Path, array: Array) -> Labelled | None:
    """Those that the file itself sets aside, if it does."""
    with _opened(path) as file:
        present = isinstance(file.get("validation"), h5py.Group)
    return open_labelled(path, array, "validation") if present else None


def open_labelled(path: Path, array: Array, role: Role, shared: bool = False) -> Labelled:
    """The rows for this role. `shared` says that the file is both trained on and scored on."""
    with _opened(path) as file:
        if np.ravel(file.attrs.get("format_version", 1)).tolist() != [FORMAT_VERSION]:
            raise InputError(f"{path}: format_version is not {FORMAT_VERSION}; update sigdoa")
        groups = [name for name in get_args(Role) if isinstance(file.get(name), h5py.Group)]
        if groups and role not in groups:
            raise InputError(f"{path} has the group {groups[0]}, but no group {role}")
        whole = _columns(path, file, f"{role}/" if groups else "", array)
    if groups or not shared:
        return whole
    order = np.random.default_rng(list(b"held out")).permutation(len(whole.rows))
    return whole.where((order < _HELD_OUT * len(order)) == (role == "test"))


def _columns(path: Path, file: h5py.File, group: str, array: Array) -> Labelled:
    def column(name: str, kinds: str, what: str) -> h5py.Dataset:
        found = file.get(group + name)
        if not isinstance(found, h5py.Dataset):
            raise InputError(f"{path}: the column {group}{name} is missing")
        kind = "c" if found.dtype.names == ("real", "imag") else found.dtype.kind
        if kind not in kinds:
            raise InputError(f"{path}: {group}{name} must hold {what} numbers, not {found.dtype}")
        return found

    def misshapen(found: h5py.Dataset, wanted: str) -> InputError:
        return InputError(f"{path}: {found.name[1:]} must be {wanted}, not {list(found.shape)}")

    name, sensors = "snapshots" if f"{group}snapshots" in file else "covariances", array.size
    data, square = column(name, "c", "complex"), name == "covariances"
    if data.ndim != 3 or not data.size or set(data.shape[1 : 2 + square]) != {sensors}:
        raise misshapen(data, f"[rows, {sensors}, {sensors if square else name}] for this array")
    rows, given = len(data), column("angles", "fiu", "real")
    if given.ndim not in (1, 2) or len(given) != rows or not given.size:
        raise misshapen(given, f"[{rows}, sources]")
    angles = np.sort(_read(path, given).astype(float).reshape(rows, -1))  # NaN goes last
    low, high = array.fov
    for wrong, fault in [
        (np.isnan(angles[:, 0]), "has no source"),
        (
            ((angles < low) | (angles > high)).any(-1),
            f"is outside array.fov, {low:g}° to {high:g}°",
        ),
    ]:
        if wrong.any():
            raise InputError(f"{path}: {group}angles[{wrong.argmax()}] {fault}")
    snr_db = np.full(rows, np.nan)
    if f"{group}snr_db" in file:
        if (levels := column("snr_db", "fiu", "real")).shape not in [(rows,), (rows, 1)]:
            raise misshapen(levels, f"[{rows}]")
        if not np.isfinite(snr_db := _read(path, levels).astype(float).ravel()).all():
            raise InputError(f"{path}: {group}snr_db holds NaN or infinity")
    most = int(np.isfinite(angles).sum(-1).max())
    shape = data.shape[1:]
    return Labelled(path, group + name, shape, most, np.arange(rows), angles[:, :most], snr_db)
