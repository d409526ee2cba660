"""Turn DVC's experiments into a table and a plot of a metric against a parameter.

Not a DVC stage: run it with `python -m stages.sweep METRIC PARAMETER`.
"""

import argparse
import difflib
import json
import subprocess
from pathlib import Path
from typing import Any

import pandas as pd

from sigdoa.plots.style import journal, save
from sigdoa.plots.sweeps import sweep_figure
from sigdoa.support.errors import InputError
from stages.shared import params
from stages.shared.scoring import write_table


def finished(shown: list[dict[str, Any]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The parameters and the metrics of each commit and experiment in `dvc exp show --json`.

    A queued, running or failed experiment shows its commit's metrics, so it is left out.
    """
    runs = []
    for commit in (commit for commit in shown if commit["rev"] != "workspace"):
        runs.append(commit)
        for experiment in commit["experiments"] or []:
            if (experiment["executor"] or {}).get("state", "success") == "success":
                runs += experiment["revs"]

    def values(run: dict[str, Any], kind: str, file: str) -> Any:
        return ((run.get("data") or {}).get(kind) or {}).get(file, {}).get("data")

    pairs = [
        (values(run, "params", "params.yaml"), values(run, "metrics", "reports/metrics.json"))
        for run in runs
    ]
    settings, metrics = (
        pd.json_normalize([pair[k] for pair in pairs if all(pair)]) for k in (0, 1)
    )
    return settings.map(lambda value: str(value) if isinstance(value, list) else value), metrics


def _unknown(kind: str, name: str, known: Any) -> InputError:
    close = difflib.get_close_matches(name, list(known))
    return InputError(
        f"no experiment has the {kind} {name}" + f"; try {', '.join(close)}" * bool(close)
    )


def summarise(
    settings: pd.DataFrame, metrics: pd.DataFrame, metric: str, parameter: str
) -> pd.DataFrame:
    """A row for each series and value of the parameter, over the runs that differ in seeds alone.

    A series is a method, and one setting of whatever else was varied.
    """
    chosen = [name for name in metrics if metric in (name, name.partition(".")[2])]
    if not chosen:
        raise _unknown("metric", metric, metrics)
    if parameter not in settings:
        raise _unknown("parameter", parameter, settings)
    distinct = ~settings.duplicated()
    settings, metrics = settings[distinct].astype(object).fillna("null"), metrics[distinct]
    varied = [key for key in settings if settings[key].nunique() > 1 and key != parameter]
    parts = []
    for name in chosen:
        method, series = name.partition(".")[0], pd.Series(name.partition(".")[0], settings.index)
        for key in varied:
            section, *rest = key.split(".")
            of_another = section in ("labels", "baselines", "custom") and rest[:1] != [method]
            if not of_another and rest[-1:] != ["seed"]:
                series += f", {key} = " + settings[key].map(str)
        part = pd.DataFrame(
            {"series": series, parameter: settings[parameter], "value": metrics[name]}
        )
        parts.append(part.dropna(subset="value"))
    table = pd.concat(parts).infer_objects()
    if not pd.api.types.is_numeric_dtype(table[parameter]):
        table[parameter] = table[parameter].map(str)
    summary = table.groupby(["series", parameter])["value"].agg(
        ["count", "mean", "std", "min", "max"]
    )
    return summary.rename(columns={"count": "runs"}).reset_index()


def main(*arguments: str) -> None:
    parser = argparse.ArgumentParser("python -m stages.sweep", description=__doc__.splitlines()[0])
    parser.add_argument(
        "metric", help="as METHOD.KEY of reports/metrics.json, or KEY for all methods"
    )
    parser.add_argument("parameter", help="a key of params.yaml, such as labels.sigmoid.w")
    parser.add_argument("--output", "-o", type=Path, default=Path("dvc_plots/sweep"), help="a stem")
    parser.add_argument("--rev", default="HEAD", help="the commit that the experiments began from")
    given = parser.parse_args(arguments)
    command = ["dvc", "exp", "show", "--json", f"--rev={given.rev}"]
    if (shown := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise InputError(shown.stderr.strip())
    table = summarise(*finished(json.loads(shown.stdout)), given.metric, given.parameter)
    metric, settings = given.metric.rpartition(".")[2], params.load()
    headline, names = settings["evaluate"]["headlines"].get(metric), settings["report"].get("names")
    with journal():
        figure = sweep_figure(table, given.parameter, metric, headline, names or {})
        for suffix in ("png", "pdf"):
            save(figure, Path(f"{given.output}.{suffix}"))
    print(table.to_string(index=False, float_format="%.4g", na_rep=""))
    # A spreadsheet would run text that begins like a formula.
    write_table(table.replace(r"^([=+\-@])", r"'\1", regex=True), Path(f"{given.output}.csv"))
    print(f"Wrote {given.output}.csv, .png and .pdf.")


if __name__ == "__main__":
    params.run(main)
