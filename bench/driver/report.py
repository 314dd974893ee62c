"""Turns the measured figures into the lines of a Markdown table."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import median

from measure import Series
from model import Row, Side, Source, Unit, digits

HEADINGS = ("Row", "What", "Sinew", "Against", "Ratio", "Spread", "Target", "Result")


@dataclass
class Sample:
    """A figure's value in each round, or why there is none."""

    values: list[float]
    note: str


def best_sample(source: Source, unit: Unit, all_series: list[Series]) -> Sample:
    """A peer has a series for each tuning; the one with the best median counts."""
    matching = [each for each in all_series if (each.job, each.side) == (source.job, source.side)]
    samples = [
        Sample([figures[source.figure] for figures in each.rounds], describe(each))
        for each in matching
        if not each.trouble and all(source.figure in figures for figures in each.rounds)
    ]
    if not samples:
        return Sample([], (matching[0].trouble or "no figure") if matching else "no peer")
    return (max if unit.more_is_better else min)(samples, key=lambda each: median(each.values))


def describe(series: Series) -> str:
    if series.side is not Side.PEER or series.variant == "default":
        return series.library.name
    return f"{series.library.name}, {series.variant}"


def ratio_text(value: float) -> str:
    return f"1/{digits(1 / value)}" if 0 < value < 0.1 else f"{digits(value)}×"


def target_text(row: Row) -> str:
    if not row.target:
        return ""
    text = ratio_text if row.target.on_ratio else row.unit.text
    return f"{'≥' if row.unit.more_is_better else '≤'} {text(row.target.bound)}"


def verdict(row: Row, value: float, ratio: float | None, spread: list[float]) -> str:
    if not row.target:
        return ""
    judged, bound = ratio if row.target.on_ratio else value, row.target.bound
    if judged is None:
        return "not judged"
    if judged >= bound if row.unit.more_is_better else judged <= bound:
        return "met"
    is_tie = row.target.on_ratio and min(spread) <= 1 <= max(spread)
    return "met (a tie)" if is_tie and 0.95 <= bound <= 1 else "**missed**"


def cells(row: Row, all_series: list[Series]) -> tuple[str, ...]:
    ours = best_sample(row.source, row.unit, all_series)
    other = best_sample(row.against, row.unit, all_series) if row.against else Sample([], "")
    against = other.note
    if other.values:
        against = f"{row.unit.text(median(other.values))} ({other.note})"
    if not ours.values:
        return row.name, row.title, "", against, "", "", target_text(row), ours.note
    value, ratio = median(ours.values), None
    spread, text = ours.values, row.unit.text
    if other.values and min(other.values) > 0:
        ratio = value / median(other.values)
        spread, text = [a / b for a, b in zip(ours.values, other.values)], ratio_text
    return (
        row.name,
        row.title,
        row.unit.text(value),
        against,
        "" if ratio is None else ratio_text(ratio),
        f"{text(min(spread))} to {text(max(spread))}" if len(spread) > 1 else "",
        target_text(row),
        verdict(row, value, ratio, spread),
    )


def table(rows: list[Row], all_series: list[Series]) -> str:
    lines = [HEADINGS, ("---",) * len(HEADINGS), *(cells(row, all_series) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
