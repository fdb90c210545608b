"""Curves or sequences of states, however they were sampled, read off at common times."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.dataset import Dataset
from engine.core.encoding import CategoryCoding
from engine.core.errors import InputError
from engine.core.profile import ColumnType


class Records(BaseModel, frozen=True):
    """The columns of data that has a row for each observation."""

    subject: str
    time: str
    value: str


class Resampled(NamedTuple):
    columns: dict[str, Any]  # an Arrow array for each time, with an entry for each subject
    firsts: IntVector  # each subject's first row
    subjects: IntVector  # for each row; -1 if it holds no observation


class Timeline(BaseModel, frozen=True):
    names: list[str]  # for each time; without `records`, the data's own columns
    times: list[float]  # rising
    records: Records | None
    states: list[str] | None  # None for curves

    def durations(self) -> Vector:
        """The share of the period that each time stands for, by the trapezoid rule."""
        gaps = np.diff(self.times) / (self.times[-1] - self.times[0])
        return (np.r_[gaps, 0] + np.r_[0, gaps]) / 2

    def needs(self) -> dict[str, list[ColumnType]]:
        anything: list[ColumnType] = ["category", "number", "date"]
        values: list[ColumnType] = ["number"] if self.states is None else anything
        if not (records := self.records):
            return dict.fromkeys(self.names, values)
        return {records.subject: anything, records.time: ["number", "date"], records.value: values}

    def resample(self, data: Dataset) -> Resampled:
        """A curve is straight between observations and a state lasts until the next; both are
        level before the first and after the last. Subjects come in the order of the data."""
        if self.records:
            keys, times, values = self._observations(data, self.records)
            rows = np.flatnonzero((keys >= 0) & ~np.isnan(times) & ~np.isnan(values))
            keys, times, values = keys[rows], times[rows], values[rows]
        else:
            cells = np.column_stack([self._values(data, name) for name in self.names])
            if not np.isnan(cells).any():
                return Resampled(self._columns(cells.T), *[np.arange(len(data))] * 2)
            rows, places = np.nonzero(~np.isnan(cells))
            keys, times, values = rows, np.array(self.times)[places], cells[rows, places]
        _, firsts, owners = np.unique(keys, return_index=True, return_inverse=True)
        owners = np.argsort(np.argsort(firsts))[owners]
        subjects = np.full(len(data), -1)
        subjects[rows] = owners
        read = self._read_off(owners, times, values, data.rows[rows])
        return Resampled(self._columns(read), rows[np.sort(firsts)], subjects)

    def _observations(self, data: Dataset, records: Records) -> tuple[IntVector, Vector, Vector]:
        keys = data.categories(records.subject).codes
        return keys, read_times(data, records.time), self._values(data, records.value)

    def _values(self, data: Dataset, name: str) -> Vector:
        if self.states is None:
            return data.vector(name)
        codes, coding = np.full(len(data), np.nan), CategoryCoding(name=name, levels=self.states)
        codes[data.table[name].is_valid().to_numpy()] = coding.codes(data.complete([name], 0))
        return codes

    def _read_off(
        self, owners: IntVector, times: Vector, values: Vector, rows: IntVector
    ) -> Matrix:
        moments = np.union1d(times, self.times)
        keys = owners * len(moments) + np.searchsorted(moments, times)
        order = np.argsort(keys, kind="stable")
        keys, times, values = keys[order], times[order], values[order]
        if (repeated := keys[1:] == keys[:-1]).any():
            earlier, later = rows[order[repeated.argmax() :][:2]].tolist()
            detail = f"Rows {earlier} and {later} have the same subject and time; keep one of them."
            raise InputError("repeated_time", detail, row=later)
        counts = np.bincount(owners)
        last = np.cumsum(counts) - 1
        origins, first = np.arange(len(counts)) * len(moments), last + 1 - counts
        read = np.empty((len(self.times), len(counts)))
        for at, time in zip(read, self.times, strict=True):
            wanted = origins + np.searchsorted(moments, time)
            before = np.maximum(np.searchsorted(keys, wanted, "right") - 1, first)
            at[:] = values[before]
            if self.states is None:
                after = np.minimum(before + 1, last)
                gaps = np.where(after > before, times[after] - times[before], np.inf)
                at += np.maximum((time - times[before]) / gaps, 0) * (values[after] - at)
        return read

    def _columns(self, read: Matrix) -> dict[str, Any]:
        def column(values: Vector) -> Any:
            if self.states is None:
                return pa.array(values)
            return pa.array(self.states).take(values.astype(np.int64))

        return dict(zip(self.names, map(column, read), strict=True))


def read_times(data: Dataset, name: str) -> Vector:
    """Dates count in days from 1970."""
    if not pa.types.is_temporal(data.table[name].type):
        return data.vector(name)
    return (data.table[name].to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def states_in(data: Dataset, names: list[str]) -> list[str]:
    texts = (pc.unique(data.table[name]).drop_null().cast(pa.string()) for name in names)
    return sorted({state for each in texts for state in each.to_pylist()})
