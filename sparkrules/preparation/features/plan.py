"""Choosing the features of a fit: each column with the tests that it allows, and then the derived terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from sparkrules.binning.features import Feature
from sparkrules.core.errors import InputError
from sparkrules.core.names import NULL_OPS, ORDER_OPS
from sparkrules.core.terms import EQUALITY, TIME_PARTS, Term
from sparkrules.core.types import TIMES, UNORDERED, is_number, type_of_arrow
from sparkrules.frames.arrow.terms import on_the_clock
from sparkrules.frames.protocol import Frame
from sparkrules.options import Options
from sparkrules.preparation.features.dating import are_dates, dating_notes, event_times, running_numbers
from sparkrules.preparation.features.pair_candidates import MOST_COLUMNS
from sparkrules.preparation.features.pairs import PairSearch
from sparkrules.preparation.features.probe import Probe, class_members
from sparkrules.preparation.features.special_codes import as_held, plain_codes
from sparkrules.preparation.features.time_parts import recurring_steps
from sparkrules.preparation.raw_rows import RawRows

_EXCLUSIONS = {"!=", "not in"}


class FeaturePlan:
    def __init__(self, frame: Frame, sample: RawRows, options: Options, target: int | None) -> None:
        self._frame, self._sample, self._options, self._target = frame, sample, options, target
        self._types = {name: type_of_arrow(values.type) for name, values in sample.features.items()}
        self._categorical = {*options.categorical, *frame.unordered}
        ordered = [name for name in self._types if name not in self._categorical]
        self._times = [name for name in ordered if self._types[name] in TIMES]
        self._numbers = [name for name in ordered if is_number(self._types[name])]
        for name, codes in (options.codes or {}).items():
            if codes and name in self._types and name not in self._numbers:
                raise InputError(f"The option codes names {name!r}, which does not hold amounts.")
        self._dated = self._find_dated()
        named = {*(options.features or ()), *options.categorical}
        texts = (name for name, kind in self._types.items() if kind == "string" and name not in named)
        written = [name for name in texts if are_dates(sample.features[name])]
        self.notes = dating_notes(self._dated, written)
        self._dated += written
        self.features = list(map(self._of_column, self._types))
        if options.derive and sample.labels.min() < sample.labels.max():
            derived = [*self._time_parts(), *self._pairs()]
            self.features += [feature for feature in derived if feature.name not in frame.names]

    @cached_property
    def _probe(self) -> Probe:
        return Probe(self._sample, self._target, self._options.seed)

    def _find_dated(self) -> list[str]:
        named = self._options.features or ()
        numbers = [name for name in self._numbers if name not in named]
        if not self._times or not (numbers or set(self._times) - set(named)):
            return []
        events = event_times(self._probe, self._times)
        dated = [*events, *running_numbers(self._probe, numbers, events)]
        return [name for name in dated if name not in named]

    def _of_column(self, name: str) -> Feature:
        ops, order = self._options.ops_of(name), self._frame.order_of(name)
        if name in self._dated:
            null_tests = [op for op in ops if op in NULL_OPS]
            return Feature(name, null_tests, is_categorical=self._types[name] == "string", is_dated=True)
        if order and name not in self._categorical and set(ops) & set(ORDER_OPS):
            return Feature(name, ops, order=order)
        if name in self._categorical or self._types[name] in UNORDERED:
            return Feature(name, ops, is_categorical=True)
        codes = as_held(found, self._sample.features[name].type) if (found := self._codes(name)) else ()
        return Feature(name, ops, codes=codes if len(codes) else None)

    def _codes(self, name: str) -> Sequence[float]:
        """Keeping codes out of a range takes a further condition, and breaks a direction."""
        options, may_exclude = self._options, _EXCLUSIONS & set(self._options.ops_of(name))
        if name in (named := options.codes or {}):
            if named[name] and not may_exclude:
                raise InputError(f"The codes of {name!r} are kept out of ranges by `!=`, which ops forbids.")
            return named[name]
        if name not in self._numbers or not may_exclude or options.max_conditions or name in options.directed:
            return ()
        return plain_codes(self._sample.features[name], self._sample.copies)

    def _time_parts(self) -> Iterator[Feature]:
        sample, ops = self._sample, self._options.ops_of(None)
        for name in (name for name in self._times if name not in self._options.directed):
            micros, present = on_the_clock(sample.features[name], self._options.zone)
            if not present.any():
                continue
            labels = sample.labels if self._target is None else (sample.labels == self._target).astype(int)
            rows = micros[present], class_members(labels[present]), sample.copies[present]
            for part in TIME_PARTS[self._types[name] == "date" :]:
                if steps := recurring_steps(part, *rows):
                    # With free bounds, a month and a day could single out one date.
                    only = sorted(steps) if part in ("day", "month") else None
                    yield Feature(Term(part, name), [op for op in ops if op not in NULL_OPS], steps=only)

    def _pairs(self) -> Iterator[Feature]:
        options, probe, ops = self._options, self._probe, self._options.ops_of(None)
        # A pair would get round what the user has said of one of its columns.
        limited = {*options.directed, *options.own_ops}
        free = [one for one in self.features if one.name not in limited and one.codes is None]
        undated = [one.name for one in free if not one.is_dated]
        search, numbers = PairSearch(probe, options.zone), set(self._numbers)
        if len(undated) > MOST_COLUMNS:
            self.notes.append(f"Pairs were sought among the first {MOST_COLUMNS:,} columns only.")
            undated = undated[:MOST_COLUMNS]
        if set(ops) & set(ORDER_OPS):
            search.try_amounts([name for name in undated if name in numbers])
            search.try_gaps([one.name for one in free if one.name in self._times], self._dated)
        if {"==", "!="} & set(ops):
            search.try_equalities([name for name in undated if self._types[name] == "string"], ())
            whole = (name for name in undated if is_number(self._types[name]))
            search.try_equalities([name for name in whole if _are_whole(probe.numbers(name))], numbers)
        for term in search.best():
            feature = Feature(term, [op for op in ops if op not in NULL_OPS])
            yield replace(feature, is_categorical=term.op == EQUALITY)


def _are_whole(numbers: np.ndarray) -> bool:
    return np.array_equal(np.rint(numbers), numbers, equal_nan=True)
