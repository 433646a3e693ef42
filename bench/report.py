"""Results, printed and saved as they come."""

import json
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
        self._figures: list[Row] = []
        self.failures: list[str] = []
        self.suite = ""

    def _emit(self, markdown: str) -> None:
        print(markdown, end="\n\n", flush=True)
        self._text.append(markdown)
        results = {"tables": self.tables, "failures": self.failures}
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

    def figure(self, what: str, **values: float | None) -> None:
        """Keeps a row for the table that ends the suite. None stands for a contender with no result."""
        self._figures.append({"what": what, **values})

    def end(self) -> None:
        figures, self._figures = self._figures, []
        self.table("In short", figures)
