"""A missing dependency leaves results stale; a needless one retrains models."""

import ast
import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]
STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]


def imported(path, seen):
    """The project's modules that `path` reaches. The __init__ files hold no mathematics."""
    if path in seen or not (ROOT / path).exists():
        return seen
    seen.add(path)
    for node in ast.walk(ast.parse((ROOT / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = [node.module] if isinstance(node, ast.ImportFrom) else []
            for name in [*package, *(".".join([*package, alias.name]) for alias in node.names)]:
                imported(name.replace(".", "/") + ".py", seen)
    return seen


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_depends_on_exactly_what_it_imports(name):
    stage = STAGES[name].get("do", STAGES[name])
    assert re.match(rf"python -m stages\.{name}\b", stage["cmd"])
    declared = {path for path in stage["deps"] if path.endswith(".py")}
    assert declared == imported(f"stages/{name}.py", set())


def test_the_shipped_weights_are_never_retrained_by_default():
    assert STAGES["pretrain"]["frozen"]
