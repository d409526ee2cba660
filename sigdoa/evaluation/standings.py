"""Where one method wins, ties and loses against the best of its rivals."""

import pandas as pd

from sigdoa.evaluation.results import PAPER_LABELS, Results
from sigdoa.evaluation.scenes import Scene

_SCENE = list(Scene.model_fields)


def outcomes(table: pd.DataFrame, method: str, rivals: list[str]) -> pd.Series:
    """At each point of a study, by RMSE. Overlapping 95 % intervals are a tie."""
    verdicts = []
    for _, point in table.groupby(_SCENE, dropna=False):
        scores = point.drop_duplicates("method").set_index("method")
        if not scores.index.isin(rivals).any():
            continue
        mine, best = scores.loc[method], scores.loc[scores["rmse"].reindex(rivals).idxmin()]
        wins = mine["rmse_high"] < best["rmse_low"] - 1e-4
        loses = mine["rmse_low"] > best["rmse_high"] + 1e-4
        verdicts.append("wins" if wins else "loses" if loses else "ties")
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
    at_random = everything["first_angle"].isna()
    lines = []
    for method, description, rivals in pairings:
        if method not in results.families or not rivals:
            continue
        parts = []
        for place, rows in [("at fixed angles", ~at_random), ("placed at random", at_random)]:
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
                ratios.append(rmse[method] / max(point["bound"].iloc[0], best))
        if ratios:
            rows.append({"study": name, "best ratio": min(ratios), "worst ratio": max(ratios)})
    return pd.DataFrame(rows)
