"""Results, printed and saved as they come."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

Cell = str | int | float | None
Row = Mapping[str, Cell]


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _cell(value: Cell) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:#.3g}".rstrip(".")
    text = "" if value is None else printable(str(value))
    return "".join("\\" + c if c in "\\|<[*`" else c for c in text)


def _markdown(rows: Sequence[Row]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns), *([_cell(row.get(c)) for c in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


class Report:
    """Keeps results.md and results.json complete after every table, so that a run cut short loses none."""

    def __init__(self, folder: Path):
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._text: list[str] = []
        self.tables: list[dict[str, Any]] = []
        self.targets: list[Row] = []
        self.failures: list[str] = []
        self.suite = ""

    def _emit(self, markdown: str, show: bool = True) -> None:
        if show:
            print(markdown, end="\n\n", flush=True)
        self._text.append(markdown)
        results = {"tables": self.tables, "targets": self.targets, "failures": self.failures}
        (self._folder / "results.md").write_text("\n\n".join(self._text) + "\n", encoding="utf-8")
        (self._folder / "results.json").write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")

    def begin(self, suite: str) -> None:
        self.suite = suite
        self._emit(f"## {suite}")

    def note(self, text: str) -> None:
        self._emit(_cell(text))

    def fail(self, text: str) -> None:
        self.failures.append(f"{self.suite}: {text}")
        self.note(f"FAILED: {text}")

    def table(self, title: str, rows: Sequence[Row], **details: object) -> None:
        if rows:
            self.tables.append({"suite": self.suite, "title": title, "rows": rows, **details})
            self._emit(f"{_cell(title)}\n\n{_markdown(rows)}")

    def target(self, what: str, measured: float | None, least: float = 0, most: float = math.inf) -> None:
        """`measured` is None if a contender gave no result."""
        result = "not measured" if measured is None else "met" if least <= measured <= most else "MISSED"
        limit = f"≥ {least:g}" if most == math.inf else f"≤ {most:g}"
        self.targets.append(
            {"suite": self.suite, "what": what, "measured": measured, "target": limit, "result": result}
        )

    def end(self) -> None:
        """Shows the targets of the suite that has just run."""
        if rows := [row for row in self.targets if row["suite"] == self.suite]:
            self._emit(_markdown([{k: v for k, v in row.items() if k != "suite"} for row in rows]))

    def summarise(self) -> None:
        self.begin("summary")
        if self.targets:
            self._emit(_markdown(self.targets), show=False)
        results = [row["result"] for row in self.targets]
        self.note(
            f"Targets: {results.count('met')} met, {results.count('MISSED')} missed, "
            f"{results.count('not measured')} not measured. Failures: {len(self.failures)}."
        )
