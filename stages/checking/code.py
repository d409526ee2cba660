"""A hash of what the training code does, on which `train` depends in place of its files.

Rewording a comment, a docstring or an error then retrains no network.
"""

import ast
import hashlib
from pathlib import Path

TRAINING_CODE = [
    *(
        f"stages/{name}.py"
        for name in ("train", "shared/curves", "shared/params", "shared/variants")
    ),
    *(f"sigdoa/learning/{name}" for name in ("networks", "training")),
    *(
        f"sigdoa/learning/{name}.py"
        for name in ("dataset", "hardware", "heads", "labels", "snapshots")
    ),
    *(f"sigdoa/support/{name}.py" for name in ("grid", "settings", "user_code", "weight_files")),
]


class _WithoutWording(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call):
            node.exc = node.exc.func
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        words_an_error = node.returns and ast.unparse(node.returns).endswith("Error")
        return None if words_an_error else self.generic_visit(node)


def meaning(source: str) -> str:
    return ast.unparse(_WithoutWording().visit(ast.parse(source)))


def training_code_hash(root: Path) -> str:
    places = (root / name for name in TRAINING_CODE)
    files = (file for p in places for file in (sorted(p.rglob("*.py")) if p.is_dir() else [p]))
    return hashlib.sha256(
        "\n".join(meaning(f.read_text("utf-8")) for f in files).encode()
    ).hexdigest()
