"""A comparison's figures as rows of text, for the terminal and for the report."""

from knowgraft.comparing.records import ArmScores, ScoreSummary


def arm_table(summary: ScoreSummary) -> tuple[list[str], list[list[str]]]:
    unseen = f"unseen entities ({summary['unseen_examples']:,})"
    header = ["arm", summary["metric"], "spread", "against plain (95%)", unseen, "seconds"]
    if "unstated" in summary["arms"]["plain"]:
        header.insert(-1, f"unstated pairs ({summary['examples'] - summary['stated_examples']:,})")
    baselines = {f"{name} (floor)": arm for name, arm in summary["floors"].items()}
    return header, [_row(name, arm) for name, arm in (summary["arms"] | baselines).items()]


def _row(name: str, arm: ArmScores) -> list[str]:
    spread, unseen = ("" if n is None else f"{n:.1f}" for n in (arm["spread"], arm["unseen"]))
    gain = arm.get("against", {}).get("plain")
    interval = "{gain:+z.1f} ({low:+z.1f} to {high:+z.1f})".format_map(gain) if gain else ""
    unstated = [f"{arm['unstated']:.1f}"] if "unstated" in arm else []
    mean, seconds = f"{arm['mean']:.1f}", f"{arm['seconds']:.0f}"
    return [name, mean, spread, interval, unseen, *unstated, seconds]
