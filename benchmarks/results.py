"""What a suite yields, and how it is printed, plotted and put into the docs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isnan
from pathlib import Path
from typing import Any

from tracker.errors import HaartrackError


@dataclass(frozen=True)
class Row:
    """One figure."""

    what: str
    value: float
    unit: str = ""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    x_label: str
    y_label: str
    series: dict[str, tuple[Any, Any]]  # label: (x, y)
    style: str = "-"  # a matplotlib format string
    x_scale: str = "linear"

    def save(self, path: Path) -> None:
        from matplotlib.figure import Figure
        from matplotlib.ticker import LogLocator

        figure = Figure(figsize=(6.4, 4), layout="constrained")
        axes = figure.subplots()
        for label, (x, y) in self.series.items():
            axes.plot(x, y, self.style, label=label)
        axes.set(title=self.title, xlabel=self.x_label, ylabel=self.y_label, xscale=self.x_scale)
        if self.x_scale == "log":
            axes.xaxis.set(
                major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:,.0f}", minor_formatter=""
            )
        axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
        axes.grid(alpha=0.3, which="both")
        axes.legend()
        path.parent.mkdir(exist_ok=True)
        figure.savefig(path, dpi=110)


Result = Row | Table | Plot


def _text(value: Any) -> str:
    if isinstance(value, str | int):
        return str(value)
    if isnan(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}" if abs(value) < 10 else f"{value:.1f}"


def markdown(results: Iterable[Result], aligned: bool = True) -> str:
    """The rows as one table, then the other tables. `aligned` columns also line up in a terminal."""
    results = list(results)
    rows = [[row.what, _text(row.value) + row.unit] for row in results if isinstance(row, Row)]
    tables = [Table(["", "Measured"], rows), *(r for r in results if isinstance(r, Table))]
    blocks = []
    for table in (table for table in tables if table.rows):
        lines = [[_text(cell) for cell in line] for line in (table.header, *table.rows)]
        widths = [max(1, *map(len, column)) if aligned else 1 for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        blocks.append(
            "\n".join(f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines)
        )
    return "\n\n".join(blocks)


def write_section(page: Path, name: str, results: list[Result] | str) -> None:
    """Replace what stands between the section's two markers in the page, and save its plots beside it."""
    parts = [results if isinstance(results, str) else markdown(results, aligned=False)]
    for plot in (result for result in results if isinstance(result, Plot)):
        plot.save(page.parent / "plots" / f"{plot.name}.png")
        parts.append(f"![{plot.title}](plots/{plot.name}.png)")
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    section = "\n\n".join(filter(None, [start, *parts, end]))
    text, count = re.subn(f"{start}.*?{end}", lambda _: section, page.read_text("utf-8"), flags=re.DOTALL)
    if count != 1:
        raise HaartrackError(f"{page} must have the markers {start} and {end} once")
    page.write_text(text, "utf-8")
