"""Run a sweep on a cluster. Each combination of the -S lists becomes one DVC experiment."""

import argparse
import tempfile
from pathlib import Path

from dvc.exceptions import DvcException
from dvc.utils.cli_parse import to_path_overrides
from dvc.utils.hydra import apply_overrides, get_hydra_sweeps
from hydra.errors import HydraException

from sigdoa.support.errors import InputError
from stages.cluster.clusters import add_options
from stages.cluster.dispatch import run_jobs
from stages.cluster.home import Home
from stages.shared import params


def swept(settings: list[str]) -> dict[str, bytes]:
    """The params.yaml of each combination, by its overrides. DVC reads them as in `exp run`."""
    texts = {}
    try:
        by_file = to_path_overrides(settings) if settings else {"params.yaml": []}
        for file in by_file.keys() - {"params.yaml"}:
            raise InputError(f"-S can set the keys of params.yaml only, not those of {file}")
        for combination in get_hydra_sweeps(by_file):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "params.yaml")
                path.write_bytes(Path("params.yaml").read_bytes())
                apply_overrides(str(path), combination["params.yaml"])
                texts[" ".join(combination["params.yaml"])] = path.read_bytes()
    except (DvcException, HydraException) as error:
        raise InputError(f"-S: {str(error.__cause__ or error).splitlines()[0]}") from error
    return texts


def main(*arguments: str) -> None:
    parser = argparse.ArgumentParser("python -m stages.cluster", description=__doc__)
    parser.add_argument("stages", nargs="*", help="to reproduce; by default all")
    parser.add_argument(
        "-S", "--set-param", action="append", default=[], metavar="KEY=A,B", help="as for DVC"
    )
    add_options(parser)
    given, home = parser.parse_args(arguments), Home()
    jobs = [
        home.job("sweep", title, text, given.stages)
        for title, text in swept(given.set_param).items()
    ]
    failed = run_jobs(home, [job for job in jobs if not home.commit_of(job)], given, len(jobs))
    if failed:
        raise InputError(f"{len(failed)} of {len(jobs)} jobs failed")
    print("`dvc exp show` lists the experiments, and `python -m stages.sweep` plots them.")


if __name__ == "__main__":
    params.run(main)
