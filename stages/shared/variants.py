"""An entry under `labels`: a head and a network, each built in or from the user's own file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sigdoa.learning.heads import Head
from sigdoa.learning.labels import HEADS
from sigdoa.learning.networks.network import Network
from sigdoa.learning.networks.trained import NETWORKS, Architecture
from sigdoa.support.errors import InputError
from sigdoa.support.user_code import definitions, subclasses
from stages.shared import params


@dataclass(frozen=True)
class Variant:
    head: Head
    architecture: Architecture
    code: dict[str, Any]  # the user's two classes, by name
    off_grid: bool


def _chosen(entry: dict[str, Any], key: str, built_in: Mapping[str, Any], base: type) -> Any:
    """The class that `kind` names. Takes `file` out of the entry."""
    if (file := params.parse(str | None, entry.pop("file", None), f"{key}.file")) is not None:  # type: ignore[arg-type]
        with params.blaming(f"{key}.file"):
            own = subclasses(definitions([file]), base)
            if not own:
                raise InputError(f"{file} defines no subclass of {base.__name__}")
    known = built_in if file is None else own
    if str(entry.get("kind")) not in known:
        raise InputError(f"{key}.kind: must be one of {', '.join(known)}")
    return known[entry["kind"]]


def read_variant(name: str) -> Variant:
    key = f"labels.{name}"
    entry = params.parse(dict[str, Any], params.load()["labels"][name], key)
    off_grid, given = entry.pop("off_grid", None), entry.pop("network", None) or "hmc_vit"
    entry = {name: value for name, value in entry.items() if name not in ("reads", "train")}
    head = params.parse(_chosen(entry, key, HEADS, Head), entry, key)
    key += ".network"
    options = params.parse(
        dict[str, Any], {"kind": given} if isinstance(given, str) else given, key
    )
    network = _chosen(options, key, NETWORKS, Network)
    architecture = Architecture(options.pop("kind"), network, options)
    code = {head.kind: type(head), architecture.kind: network}
    return Variant(head, architecture, code, off_grid is not None)
