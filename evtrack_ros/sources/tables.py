"""Reads events from text tables, as programs and spreadsheets save them."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import TextIO

import numpy as np

from evtrack_ros.errors import EvtrackError
from evtrack_ros.settings.source import SourceSettings
from evtrack_ros.sources import columns
from evtrack_ros.sources.columns import BadRowError, Column
from evtrack_ros.sources.reader import DamagedError, Reader, Run

BLOCK_CHARACTERS = 1 << 20
MAX_LINE_CHARACTERS = 1 << 12
MAX_PREAMBLE_LINES = 200
_SEPARATORS = ";\t|,"  # the comma is last because it may be the decimal mark
_WHOLE_NUMBER_BYTES = b'0123456789+-" ' + _SEPARATORS.encode()
_WORDS = {"true": "1", "false": "0", "off": "0", "on": "1", "\N{MINUS SIGN}": "-"}
_VALUE = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]*\d\.?(e[-+]?\d+)?|true|false|on|off", re.IGNORECASE)
# An empty row or a comment; a spreadsheet's #VALUE! or #N/A is neither.
_NO_DATA = re.compile(r'[\s",;|]*((?!#[A-Z/0]+[!?]|#N/A)[#%].*)?', re.DOTALL)
_SIZE = re.compile(r"\W*(?:geometry\W+)?(\d{2,5})[ ,;\tx]+(\d{2,5})\W*", re.IGNORECASE)


class TextTable(Reader):
    """One event a line, below any titles, comments and column names."""

    def __init__(self, path: Path, settings: SourceSettings) -> None:
        super().__init__()
        self._path = path
        preamble, first = self._preamble()
        self._skipped = len(preamble)
        self._separator = next((it for it in _SEPARATORS if len(_cells(first, it)) >= 4), None)
        self._width = len(_cells(first, self._separator))
        sizes = [found for line in preamble if (found := _SIZE.fullmatch(line))]
        self.size = (int(sizes[0][1]), int(sizes[0][2])) if sizes else None

        named = self._header_layout(preamble, must_be_whole=not settings.columns)
        layout = (
            columns.given_layout(settings, self._width)
            or named
            or columns.inferred_layout(self._sample(tuple(range(self._width))), str(path))
        )
        self._indexes = layout.indexes
        unit = settings.time_unit or layout.unit or (named.unit if named else "")
        self._unit = columns.time_unit(self._sample(self._indexes)[0], unit, str(path))

    def runs(self) -> Iterator[Run]:
        for number, lines, block in self._blocks(self._indexes):
            try:
                yield from columns.checked_runs(block, self._unit)
            except BadRowError as error:
                row, problem = error.args
                number += _event_rows(lines)[row]
                raise EvtrackError(f"{self._path}, line {number}: {problem}") from error

    def _open(self) -> TextIO:
        return self._path.open(encoding="utf-8-sig", errors="replace")

    def _preamble(self) -> tuple[list[str], str]:
        """Return the lines before the first event, and that event's line."""
        lines: list[str] = []
        with self._open() as file:
            while len(lines) < MAX_PREAMBLE_LINES and (line := file.readline(MAX_LINE_CHARACTERS)):
                if not _NO_DATA.fullmatch(line) and any(
                    sum(bool(_VALUE.fullmatch(cell)) for cell in _cells(line, separator)) >= 4
                    for separator in (*_SEPARATORS, None)
                ):
                    return lines, line
                lines.append(line)
        for number, (above, line) in enumerate(pairwise([*lines, ""]), 2):
            if columns.named_layout(re.split(r"[\s,;|]+", above)):
                is_last = not any(map(str.strip, lines[number - 1 :]))
                empty = f"{self._path} holds no events"
                raise EvtrackError(empty if is_last else self._not_an_event(number, line))
        raise EvtrackError(
            f"{self._path} is not an event recording: it is text, but has no rows with the four "
            f"columns t, x, y and p (it begins {''.join(lines).strip()[:40]!r})"
        )

    def _header_layout(self, preamble: list[str], must_be_whole: bool) -> columns.Layout | None:
        """Find the line that names the columns. What follows it must not be a broken event."""
        for number, line in reversed(list(enumerate(preamble, 1))):
            for separator in (self._separator, ",", None):
                names = _cells(line.lstrip("#% "), separator)
                if separator is None:  # a unit in brackets belongs to the name before it
                    names = re.findall(r"[^\s(\[]+(?:\s*[(\[].*?[)\]])?", line.lstrip("#% "))
                layout = columns.named_layout(names)
                if layout and max(layout.indexes) < self._width:
                    return layout
            cells = _cells(line, self._separator)
            if must_be_whole and {"x", "y"} <= {cell.lower() for cell in cells}:
                raise EvtrackError(
                    f"{self._path}, line {number}: {line.strip()[:80]!r} does not name t and p "
                    f"once each: {columns.ASK_FOR_ORDER}"
                )
            if (
                not _NO_DATA.fullmatch(line)
                and sum(bool(_VALUE.fullmatch(it)) for it in cells) == 3
            ):
                raise EvtrackError(self._not_an_event(number, line))
        return None

    def _sample(self, indexes: tuple[int, ...]) -> list[Column]:
        return next(block for _, _, block in self._blocks(indexes))

    def _blocks(self, indexes: tuple[int, ...]) -> Iterator[tuple[int, list[str], list[Column]]]:
        """Yield the number of a block's first line, its lines, and their chosen columns."""
        number, length, done = self._skipped + 1, self._path.stat().st_size, 0
        with self._open() as file:
            for _ in range(self._skipped):
                file.readline(MAX_LINE_CHARACTERS)
            while text := file.read(BLOCK_CHARACTERS) + file.readline(MAX_LINE_CHARACTERS):
                done += len(text)
                self.progress = min(1.0, done / length)
                lines = text.removesuffix("\n").split("\n")
                try:
                    block, good = self._parsed(lines, indexes), len(lines)
                except ValueError:
                    block, good = self._parsed_with_care(lines, indexes)
                yield number, lines, block
                if good == len(lines) - 1 and not text.endswith("\n"):
                    raise DamagedError(f"it ends in the middle of line {number + good}")
                if good < len(lines):
                    raise EvtrackError(self._not_an_event(number + good, lines[good]))
                number += len(lines)

    def _parsed(self, lines: list[str], indexes: tuple[int, ...]) -> list[Column]:
        """Parse whole numbers as such: it is quicker, and nanoseconds since 1970 stay exact."""
        if not any(map(str.strip, lines)):
            raise ValueError("no rows")
        is_whole = not "".join(lines).encode().translate(None, _WHOLE_NUMBER_BYTES)
        table = np.loadtxt(
            lines,
            np.int64 if is_whole else np.float64,
            comments=None,
            delimiter=self._separator,
            usecols=indexes,
            quotechar='"',
            ndmin=2,
        )
        return list(table.T)

    def _parsed_with_care(
        self, lines: list[str], indexes: tuple[int, ...]
    ) -> tuple[list[Column], int]:
        """Allow for comments, empty rows, decimal commas and words. Stop at a line that is bad."""
        rows = _event_rows(lines)
        text = "\n".join(lines[row] for row in rows).lower()
        for word, number in _WORDS.items():
            text = text.replace(word, number)
        if self._separator != ",":
            text = text.replace(",", ".")
        kept, block = text.split("\n") if rows else [], [np.empty(0)] * len(indexes)
        good, bad, count = 0, len(kept) + 1, len(kept)
        while count > good:  # bisect for the most rows that can be read
            try:
                block, good = self._parsed(kept[:count], indexes), count
            except ValueError:
                bad = count
            count = (good + bad) // 2
        return block, rows[good] if good < len(kept) else len(lines)

    def _not_an_event(self, number: int, line: str) -> str:
        return f"{self._path}, line {number}: {line.strip()[:80]!r} is not an event"


def _event_rows(lines: list[str]) -> list[int]:
    return [row for row, line in enumerate(lines) if not _NO_DATA.fullmatch(line)]


def _cells(line: str, separator: str | None) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator), []) if separator else line.split()
    cells = [cell.strip().strip('"') for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
