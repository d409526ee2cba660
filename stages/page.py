"""The text of reports/README.md."""

import re
from typing import Any

import pandas as pd

from sigdoa.evaluation.results import Results
from sigdoa.evaluation.standings import excess_over_best, standings
from stages.experiment import Experiment

_CAPTIONS = {
    "figure1": "Figure 1. The sigmoid label and its derivative.",
    "figure2": "Figure 2. Spectra in the first trial of one scene.",
    "figure3": "Figure 3. RMSE against SNR.",
    "figure4": "Figure 4. Probability of resolution against separation.",
}


def _literal(text: str) -> str:
    """Markdown that shows `text` as it is."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def _cell(value: object) -> str:
    return "" if pd.isna(value) else f"{value:.3g}" if isinstance(value, float) else str(value)


def _table(frame: pd.DataFrame) -> str:
    cells = frame.map(_cell)
    rows = [list(frame.columns), ["---"] * frame.shape[1], *cells.to_numpy().tolist()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def render_page(
    experiment: Experiment,
    results: Results,
    facts: dict[str, dict[str, Any]],
    tables: dict[str, pd.DataFrame],
    headlines: pd.DataFrame,
    claims: pd.DataFrame,
    figures: list[str],
    note: str | None,
) -> str:
    array, trials = experiment.array, experiment.trial_count
    labels = results.named("label")
    recipes = pd.DataFrame([{"model": name, **facts[name]} for name in labels])
    reproduced = (claims["verdict"] == "reproduced").sum()
    unsuited = ", ".join(f"`{name}`" for name in facts if name not in results.families)
    blocks = [
        "# Results",
        *([f"**{_literal(note)}**"] if note else []),
        "\n".join(f"- {line}" for line in standings(results, tables)),
        "Each count is of study points, compared by RMSE; overlapping 95 % intervals are a tie. "
        f"Every method sees the same {trials} trials per point, from {array.describe()}, "
        f"with {array.snapshots} snapshots unless a study "
        "varies them. `dvc repro` generates this page, and "
        "[docs/evaluation.md](../docs/evaluation.md) defines its terms.",
        "## The paper's claims",
        f"{reproduced} of {len(claims)} are reproduced. The models were trained like this:",
        _table(recipes[["model", "network", "recipe", "samples", "precision"]]),
        "Angles and RMSEs are in degrees, at 5 dB unless the claim says otherwise. The last column "
        "names the [repeats of the paper's setting](../docs/experiments.md), with other seeds or "
        "epochs, that reach another verdict.",
        _table(claims),
        "## The paper's figures",
        *(
            f"{_CAPTIONS[name]} ([PDF](print/{name}.pdf))\n\n![{name}](figures/{name}.png)"
            for name in figures
        ),
        "## Every method",
        "`off_grid` columns place the pair at random; the others are at the paper's angle. "
        "`split_beam` is a control that sees one blob: a score that it passes shows little.",
        _table(headlines[headlines["chosen"]].drop(columns="chosen")),
        *([f"These need a uniform line, and were left out: {unsuited}."] if unsuited else []),
        "## Every label under every readout",
        _table(headlines[headlines["method"].isin(labels)].drop(columns="chosen")),
    ]
    for name in results.named("auto") if results.named("classical") else []:
        blocks += [
            f"## `{name}` against the best classical method",
            "Its RMSE over the larger of the bound and the best classical RMSE, at random angles.",
            _table(excess_over_best(results, tables, name)),
        ]
    blocks.append("## Studies")
    for name in tables:
        links = f"[CSV](studies/{name}.csv), [PDF](print/{name}.pdf)"
        blocks += [f"### {name}", links, f"![{name}](figures/{name}.png)"]
    return "\n\n".join(blocks) + "\n"
