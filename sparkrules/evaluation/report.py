"""The evaluation as one page for a reader who does not program. The layout is in report.html."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from sparkrules.core.spelling import percent, value_text, visible
from sparkrules.core.types import Value
from sparkrules.core.values import plain_text
from sparkrules.evaluation import decay
from sparkrules.evaluation.printing import MAX_SHOWN_CLASSES, amount, some_cuts

if TYPE_CHECKING:
    from sparkrules.evaluation.evaluation import Evaluation

_MAX_OVERLAPS = 15
_MAX_MISTAKES = 30
_MOST_ALERTS_PER_POSITIVE = 20


@dataclass(frozen=True)
class Curve:
    title: str
    ys: Sequence[float]
    xs: Sequence[float] | None = None
    """Shares. Without them, each point is one more rule."""
    x_title: str = "Rules in use"
    has_diagonal: bool = False

    @property
    def points(self) -> list[tuple[float, float]]:
        return list(zip(range(len(self.ys)) if self.xs is None else self.xs, self.ys, strict=True))

    @property
    def y_ticks(self) -> list[float]:
        return _ticks(
            [*self.ys] if self.xs is None else [0, *self.ys, *self.x_ticks[-1:] * self.has_diagonal]
        )

    @property
    def x_ticks(self) -> list[float]:
        if self.xs is None:
            return [*range(0, len(self.ys) - 1, len(self.ys) // 13 + 1), len(self.ys) - 1]
        return _ticks([0, *self.xs])


def _ticks(values: Sequence[float]) -> list[float]:
    """Round numbers that enclose the values."""
    low, high = min(values), max(values)
    rough = max(high - low, 1e-5) / 4
    magnitude = 10.0 ** math.floor(math.log10(rough))
    step = next(magnitude * factor for factor in (1, 2, 2.5, 5, 10) if magnitude * factor >= rough)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [round(index * step, 9) for index in range(first - (first == last > 0), max(last, 1) + 1)]


def _ranking_curves(result: Evaluation) -> list[Curve]:
    if result.auc is None:
        return []
    cuts, bands = result.curve, result.calibration
    # For a rare class, the cuts that anyone could afford are at the very left.
    budgets = cuts[cuts["alert_rate"] <= _MOST_ALERTS_PER_POSITIVE * cuts["caught"].iloc[-1] / result.total]
    budgets = budgets if len(budgets) > 1 else cuts
    return [
        Curve("Precision against recall", cuts["precision"].tolist(), cuts["recall"].tolist(), "Recall"),
        Curve(
            "Gains: the share caught",
            [0, *budgets["recall"]],
            [0, *budgets["alert_rate"]],
            "Rows flagged",
            True,
        ),
        Curve(
            "Calibration: the rate seen",
            bands["rate"].tolist(),
            bands["probability"].tolist(),
            "Stated probability",
            True,
        ),
    ]


def _curves(result: Evaluation) -> list[Curve]:
    rules = result.rules.iloc[:-1]
    decided = Curve("Share of rows decided by a rule", [0.0, *np.cumsum(rules["decided_coverage"])])
    if result.accuracy is None:
        return [decided]
    default = result.model.default
    of_default = result.classes["actual"][result.labels.index(default)]
    accuracy = Curve("Accuracy", list(np.cumsum([of_default / result.total, *rules["accuracy_added"]])))
    others = result.total - of_default
    if others <= 0:
        return [accuracy, decided]
    title = f"Rows found, of those that are not {_class_name(default)}"
    return [accuracy, Curve(title, [0.0, *np.cumsum(rules["found"]) / others])]


def _class_name(label: Value) -> str:
    """Without quotes, unless they are needed to see the whole of it."""
    text = plain_text(label)
    return text if text and text == visible(text).strip() and "'" not in text else value_text(label)


def _mistakes(result: Evaluation) -> list[tuple[int, int, float]]:
    """The largest cells off the diagonal, for a matrix too large to show."""
    matrix = result.confusion.to_numpy() * (1 - np.eye(len(result.confusion), dtype=int))
    largest = np.argsort(-matrix, axis=None, kind="stable")[:_MAX_MISTAKES]
    return [(*divmod(int(cell), len(matrix)), matrix.flat[cell]) for cell in largest if matrix.flat[cell]]


def report_html(result: Evaluation) -> str:
    environment = Environment(
        loader=PackageLoader("sparkrules.evaluation", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, amount=amount, class_name=_class_name)
    environment.tests["known"] = lambda number: not math.isnan(number)
    model, rules = result.model, result.rules.iloc[:-1]
    too_large = len(result.confusion) > MAX_SHOWN_CLASSES
    return environment.get_template("report.html").render(
        result=result,
        model=model,
        labelled=result.accuracy is not None,
        compared=decay.why_not_comparable(model, result.weight) is None,
        conflicts=model.combiner.description,
        rules=list(zip(model.rules_and_default, result.rules.to_dict("records"), strict=True)),
        numbers={rule.id: number for number, rule in enumerate(model.rules, start=1)},
        covered=dict(zip(result.rules["id"], result.rules["covered"], strict=True)),
        widest=float(np.nanmax([1e-9, *rules["coverage_high"], *rules["training_coverage"]])),
        curves=[] if model.combiner.is_for_ranking else _curves(result),
        ranking_curves=_ranking_curves(result),
        cuts=some_cuts(result.curve).to_dict("records"),
        positive=result.classes.iloc[model.positive_position] if result.is_about_a_rare_class else None,
        mistakes=_mistakes(result) if too_large else None,
        overlaps=result.overlap.head(_MAX_OVERLAPS).to_dict("records"),
        alarms=decay.ALARMS,
        shifts=decay.SHIFTS,
    )
