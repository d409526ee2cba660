"""The text of reports/README.md."""

import re
from typing import Any

import pandas as pd

from sigdoa.evaluation.results import TIE, Results, limit_of, listed
from sigdoa.evaluation.standings import excess_over_best, standings
from stages.shared.scoring import Scoring

_CAPTIONS = {
    "figure1": "Figure 1. The sigmoid label and its derivative.",
    "figure2": "Figure 2. Spectra in the first trial of one scene.",
    "figure3": "Figure 3. RMSE against SNR.",
    "figure4": "Figure 4. Probability of resolution against separation.",
    "learning": "How fast each label learns. The distance is the validation loss less the limit's, "
    "as a share of that of a network which ignores its input. Each label has its own loss, so "
    "equal distances need not mean equally good angles. Where a network has a head phase, that "
    "gives the last three points, and its samples cost far less.",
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


def _training(labels: list[str], facts: dict[str, dict[str, Any]]) -> list[str]:
    """How each model was trained, how near its limit it came, and why any has no limit."""
    columns = ["network", "recipe", "samples", "head_samples", "precision", "validation_loss"]
    table = pd.DataFrame([facts[name] for name in labels]).reindex(columns=columns)
    limits = pd.DataFrame([facts[limit_of(name)] for name in labels])
    table.insert(0, "model", labels)
    table["its limit's"] = limits.get("validation_loss")
    table["high_snr_loss"] = [facts[name].get("high_snr_loss") for name in labels]
    table["head_samples"] = table["head_samples"].fillna(0).astype(int)
    blocks = [
        "A label's **limit** is what its network would output after perfect training. It is "
        "computed, not trained, and is scored as `LABEL_limit`. `samples` trained the whole "
        "network, and `head_samples` its heads alone.",
        _table(table),
    ]
    if emphasised := [f"`{name}`" for name in labels if facts[name].get("emphasis")]:
        blocks.append(
            "**Close pairs and some SNRs were drawn more often** "
            f"([how much](../docs/pipeline.md#recipes)) in training {', '.join(emphasised)}. "
            "The paper draws all samples alike, as do the limits and the validation losses."
        )
    for name in labels:
        if start := facts[name].get("start_from"):
            blocks.append(f"`{name}` started from the weights in {_literal(start)}.")
        if obstacle := facts[limit_of(name)].get("obstacle"):
            blocks.append(f"No limit is computed for `{name}`: {obstacle}.")
    return blocks


def _other_counts(scoring: Scoring, results: Results, facts: dict[str, Any]) -> list[str]:
    """Which methods meet numbers of sources that they were not trained on, or cannot find."""
    asked, scores, lines = {scene.sources for scene in scoring.scenes}, results.scores, []
    for name, counts in results.untrained(scores).items():
        lines.append(
            f"**`{name}` is scored on {listed(counts)} sources, but was trained only on "
            f"{listed(results.trained_on[name])}.**"
        )
    for name, own in facts.items():
        if "sources" in own and (left := asked - set(scores["sources"][scores["method"] == name])):
            lines.append(
                f"`{name}` is not scored on {listed(sorted(left))} sources. "
                f"It was trained on {listed(own['sources'])}."
            )
    return lines


def _claims(claims: pd.DataFrame) -> str:
    def judged(prefix: str) -> pd.Series:
        verdict, values = claims[f"{prefix}verdict"], claims[f"{prefix}measured"]
        return "**" + verdict + "**" + ("<br>" + values).where(values != "", "")

    verdicts = {"this run": judged(""), "perfect training": judged("limit_")}
    table = claims[["section", "claim", "test"]].assign(**verdicts)
    return _table(table.assign(**{"depends on the run": claims["depends_on_run"]}))


def render_page(
    scoring: Scoring,
    results: Results,
    facts: dict[str, dict[str, Any]],
    tables: dict[str, pd.DataFrame],
    headlines: pd.DataFrame,
    claims: pd.DataFrame,
    figures: list[str],
    note: str | None,
    opening: list[str],
) -> str:
    array, trials = scoring.array, scoring.trial_count
    labels = results.named("label")
    absent = {name: facts[name] for name in facts if name not in results.families}
    unsuited = ", ".join(
        f"`{name}`" for name in absent if absent[name]["family"] not in ("limit", "label", "saved")
    )
    blocks = [
        "# Results",
        *([f"**{_literal(note)}**"] if note else []),
        "\n".join(
            f"- {sentence}" for sentence in [*_other_counts(scoring, results, facts), *opening]
        ),
        f"Every method sees the same {trials} trials per point, from {array.describe()}, "
        f"with {array.snapshots} snapshots unless a study "
        "varies them. `dvc repro` generates this page, and "
        "[docs/evaluation.md](../docs/evaluation.md) defines its terms.",
        "## Training",
        *_training(labels, facts),
        "## The paper's claims",
        "Angles and RMSEs are in degrees. A claim about a curve is tested at each of its points, "
        "whose values are listed in order, and holds in part if it passes at some. The last column "
        "names the [repeats](../docs/experiments.md) that retrained the claim's models and reach "
        "another verdict.",
        _claims(claims),
        "## The paper's figures",
        *(
            f"{_CAPTIONS[name]} ([PDF](print/{name}.pdf))\n\n![{name}](figures/{name}.png)"
            for name in figures
        ),
        "## Every method",
        "\n".join(f"- {line}" for line in standings(results, tables)),
        "Each count is of study points, compared by RMSE. Two methods tie if their 95 % intervals "
        f"overlap or their RMSEs are within {100 * (TIE - 1):.0f} %.",
        "`off_grid` columns place the pair at random, and `near_grid` ones 0.1° from any whole "
        "degree. The others are at the paper's angle. "
        "`split_beam` is a control that sees one blob: a score that it passes shows little.",
        _table(headlines[headlines["chosen"]].drop(columns="chosen")),
        *(
            [f"These cannot find so many sources on this array, and were left out: {unsuited}."]
            if unsuited
            else []
        ),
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
    return "\n\n".join(filter(None, blocks)) + "\n"
