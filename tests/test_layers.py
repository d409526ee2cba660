"""Imports run one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [  # each may import those before it
    *("support", "model", "io", "frontend", "estimators", "learning", "evaluation", "tracking"),
    *(
        "plots",
        "api",
        "options",
        "observing",
        "locating",
        "calibrating",
        "surveying",
        "simulating",
        "cli",
    ),
]


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


FILES = {name_of(p): p for folder in ("sigdoa", "stages") for p in (ROOT / folder).rglob("*.py")}


def imports(path):
    """Wherever in the file they stand."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, path
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


IMPORTS = {name: set(imports(path)) & FILES.keys() for name, path in FILES.items()}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_below_it(layer):
    own = [name for name in FILES if name.split(".")[:2] == ["sigdoa", layer]]
    allowed = [["sigdoa", below] for below in LAYERS[: LAYERS.index(layer) + 1]]
    assert own
    for name in own:
        assert [other for other in IMPORTS[name] if other.split(".")[:2] not in allowed] == [], name


def test_every_module_is_in_a_layer():
    layers = {name.split(".")[1] for name in FILES if name.startswith("sigdoa.")}
    assert layers == {*LAYERS, "__init__"}


def test_no_modules_import_each_other_in_a_circle():
    assert set(TopologicalSorter(IMPORTS).static_order()) == FILES.keys()


def test_what_the_stages_share_imports_no_stage():
    for name in (name for name in FILES if name.startswith("stages.shared.")):
        assert all(other.startswith(("sigdoa.", "stages.shared.")) for other in IMPORTS[name]), name
