"""The package, installed away from the checkout, with the pipeline's own dependencies hidden."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests import manual

PIP = [sys.executable, "-m", "pip", "--quiet"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_command_works_without_dvc_or_pytorch(request, tmp_path, source):
    def run(*command, **options):
        return subprocess.run(
            command, check=True, stdout=subprocess.PIPE, **{"cwd": tmp_path, **options}
        ).stdout

    project, site = tmp_path / "project", tmp_path / "site"
    shutil.copytree(request.config.rootpath / "sigdoa", project / "sigdoa")
    for name in ("pyproject.toml", "README.md", ".gitignore", ".gitattributes"):
        shutil.copy(request.config.rootpath / name, project)
    if source == "wheel":
        run(*PIP, "wheel", "--no-deps", "--no-build-isolation", project)
        [target] = tmp_path.glob("*.whl")
    else:
        for command in ("init -q", "add .", "-c user.name=t -c user.email=t@t commit -qm t"):
            run("git", *command.split(), cwd=project)
        target = f"git+{project.as_uri()}"
    run(*PIP, "install", "--no-deps", "--no-build-isolation", "--target", site, target)
    shutil.rmtree(project)
    for hidden in ("dvc", "stages", "ruamel", "doa_py", "pandas", "torch"):
        (site / f"{hidden}.py").write_text(f"raise ModuleNotFoundError(name={hidden!r})")
    environment = {**os.environ, "PYTHONPATH": str(site)}
    environment["PATH"] = f"{site / 'bin'}{os.pathsep}{os.environ['PATH']}"

    where = run(sys.executable, "-c", "import sigdoa; print(sigdoa.__file__)", env=environment)
    assert where.decode().startswith(str(site))
    readme = list(manual.blocks(request.config.rootpath / "README.md"))
    examples = [block for block in readme if block[2]]
    assert len(examples) == 3
    for language, text, shown in examples:
        manual.assert_shown(manual.run(language, text, tmp_path, environment), shown)
    # A pair this close needs the shipped network.
    run(site / "bin/sigdoa", "simulate", "x.npy", "--angle", "5", "--angle", "5.5", env=environment)
    found = run(
        site / "bin/sigdoa", "estimate", "x.npy", "--spacing", "0.5", "--json", env=environment
    )
    assert [s["angle_deg"] for s in json.loads(found)["sources"]] == pytest.approx(
        [5, 5.5], abs=0.1
    )
    arguments = ["estimate", "x.npy", "--spacing", "0.5", "--method", "x.npy"]
    refusal = subprocess.run(
        [site / "bin/sigdoa", *arguments],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (
        refusal.stderr == "error: a trained model needs PyTorch: pip install 'sigdoa[learning]'\n"
    )


def test_installing_brings_no_pytorch(request):
    project = tomllib.loads((request.config.rootpath / "pyproject.toml").read_text("utf-8"))[
        "project"
    ]
    assert not any("torch" in name for name in project["dependencies"])
    assert any("torch" in name for name in project["optional-dependencies"]["learning"])
