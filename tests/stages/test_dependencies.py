"""A missing dependency leaves results stale; a needless one retrains models."""

import ast
import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from stages.checking.code import TRAINING_CODE, meaning

ROOT = Path(__file__).parents[2]
STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
# Only some entries use these, and `check` hashes them for those. test_extending.py tries both.
THROUGH_INPUTS = {
    "train": [
        *TRAINING_CODE,
        *("sigdoa/model", "sigdoa/learning/designs.py"),
        *("sigdoa/support/batches.py", "sigdoa/support/linalg.py"),
        # These decide no weight.
        *("sigdoa/support/errors.py", "sigdoa/support/files.py", "stages/shared/checkpoints.py"),
    ],
    "baselines": ["sigdoa/learning"],
}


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


def declared(name):
    return STAGES[name].get("do", STAGES[name])["deps"]


@pytest.mark.parametrize("name", STAGES)
def test_a_stages_dependencies_cover_what_it_imports(name):
    assert re.match(rf"python -m stages\.{name}\b", STAGES[name].get("do", STAGES[name])["cmd"])
    covered = [*declared(name), *THROUGH_INPUTS.get(name, [])]
    for module in imported(f"stages/{name}.py", set()):
        assert any(Path(module).is_relative_to(path) for path in covered), module


def test_training_sees_neither_the_signal_model_nor_a_reader_nor_an_estimator():
    for folder in ("model", "io", "frontend", "estimators", "plots", "evaluation"):
        for path in map(Path, [*declared("train"), *TRAINING_CODE]):
            own = Path("sigdoa", folder)
            assert not own.is_relative_to(path) and not path.is_relative_to(own)


CODE = '''
def rate(size):
    """Of learning."""
    if size < 1:  # impossible
        raise InputError(f"{size} is too small")
    return choose("adam", 0.5)
'''


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("Of learning", "Per step", False),
        ("impossible", "empty", False),
        ("too small", "below {least}", False),
        ("InputError", "StopIteration", True),
        ("size < 1", "size < 2", True),
        ("adam", "muon", True),
        ("0.5", "0.25", True),
    ],
)
def test_only_wording_is_left_out_of_the_training_code(old, new, matters):
    assert (meaning(CODE.replace(old, new)) != meaning(CODE)) == matters


def test_only_learning_imports_pytorch():
    for path in (ROOT / "sigdoa").rglob("*.py"):
        imports_torch = re.search(r"^\s*(import|from) torch\b", path.read_text("utf-8"), re.M)
        assert not imports_torch or "learning" in path.parts, path


def test_the_shipped_weights_are_never_retrained_by_default():
    assert STAGES["pretrain"]["frozen"]
