"""Where one method wins, ties and loses against the best of its rivals."""

import pandas as pd

from sigdoa.evaluation.results import PAPER_LABELS, Results, beats
from sigdoa.evaluation.scenes import Scene

_SCENE = list(Scene.model_fields)
_FINE = 0.25  # degrees, one step of the paper's output grid


def outcomes(table: pd.DataFrame, method: str, rivals: list[str]) -> pd.Series:
    """At each point of a study, by RMSE."""
    verdicts = []
    for _, point in table.groupby(_SCENE, dropna=False):
        scores = point.drop_duplicates("method").set_index("method")
        if method not in scores.index or not scores.index.isin(rivals).any():
            continue
        mine, best = scores.loc[method], scores.loc[scores["rmse"].reindex(rivals).idxmin()]
        verdicts.append("wins" if beats(mine, best) else "loses" if beats(best, mine) else "ties")
    return pd.Series(verdicts).value_counts().reindex(["wins", "ties", "loses"], fill_value=0)


def standings(results: Results, studies: dict[str, pd.DataFrame]) -> list[str]:
    """A sentence for each pairing, at fixed angles and at random ones."""
    other_labels = [name for name in PAPER_LABELS[1:] if name in results.families]
    pairings = [
        ("sigmoid", "the best other label of the paper", other_labels),
        ("sigmoid", "the best classical method", results.named("classical")),
        ("sigmoid_off_grid", "the best classical method", results.named("classical")),
    ]
    everything = pd.concat(studies.values())
    at_random = everything["first_angle"].isna() & everything["file"].isna()
    places = {
        "at fixed angles": everything["first_angle"].notna(),
        "placed at random": at_random,
        "on your test sets": everything["file"].notna(),
    }
    lines = []
    for method, description, rivals in pairings:
        if method not in results.families or not rivals:
            continue
        parts = []
        for place, rows in places.items():
            if rows.any():
                tally = outcomes(everything[rows], method, rivals)
                parts.append(f"{place} it " + ", ".join(f"{k} {n}" for k, n in tally.items()))
        tallies = {name: outcomes(table, method, rivals) for name, table in studies.items()}
        ahead = [f"`{name}`" for name, tally in tallies.items() if tally["wins"] > tally["loses"]]
        lines.append(
            f"`{method}` against {description}: {'; '.join(parts)}. "
            f"It wins more than it loses in {', '.join(ahead) or 'no study'}."
        )
    return lines


def better_readouts(results: Results, table: pd.DataFrame) -> dict[str, str]:
    """For each method that its readout cripples in a study's table, the readout that gains most.

    It is crippled if another halves its RMSE at some point, not counting gains below `_FINE`.
    """
    shown = table[["method", *_SCENE, "rmse"]]
    both = shown.merge(results.scores, on=["method", *_SCENE], suffixes=("_shown", ""))
    both["gain"] = both["rmse_shown"] / both["rmse"].clip(lower=_FINE)
    both = both[both["gain"] >= 2]
    best = both.sort_values("gain", ascending=False, kind="stable").drop_duplicates("method")
    return dict(zip(best["method"], best["readout"], strict=True))


def excess_over_best(
    results: Results, studies: dict[str, pd.DataFrame], method: str
) -> pd.DataFrame:
    """Each study's worst ratio, among pairs placed at random, of the method's RMSE to the larger
    of the bound and the best classical RMSE."""
    rows = []
    for name, table in studies.items():
        ratios = []
        for _, point in table[table["first_angle"].isna()].groupby(_SCENE, dropna=False):
            rmse = point.set_index("method")["rmse"]
            best = rmse[rmse.index.isin(results.named("classical"))].min()
            if method in rmse:
                ratios.append(rmse[method] / pd.Series([point["bound"].iloc[0], best]).max())
        if ratios:
            rows.append({"study": name, "best ratio": min(ratios), "worst ratio": max(ratios)})
    return pd.DataFrame(rows)
