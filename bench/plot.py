"""Plots of ratio against speed. `python -m bench.plot FOLDER` redraws them from FOLDER/results.json."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from .report import printable

PEER_MARKERS = "sD^v<>PX"


def draw(folder: Path) -> None:
    for table in json.loads((folder / "results.json").read_text(encoding="utf-8"))["tables"]:
        if not table.get("plot"):
            continue
        figure = Figure(figsize=(10, 4), layout="constrained")
        figure.suptitle(printable(table["title"]), parse_math=False)
        panels = figure.subplots(1, 2, sharex=True, sharey=True)
        for panel, direction in zip(panels, ("write", "read"), strict=True):
            for index, row in enumerate(table["rows"]):
                name, speed = row["contender"], row[f"{direction} GB/s"]
                ours = name.startswith("h5warp")
                marker = "*" if ours else PEER_MARKERS[index % len(PEER_MARKERS)]
                panel.loglog(speed, row["ratio"], marker, markersize=17 if ours else 7, label=name)
                if name.startswith("no filter"):
                    panel.axvline(speed, color="grey", linestyle=":", zorder=0)
            panel.set_xlabel(f"{direction.capitalize()}, GB/s of raw data")
            panel.grid(alpha=0.25)
            for axis in panel.xaxis, panel.yaxis:
                axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
                axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
                axis.set_minor_formatter(NullFormatter())
        panels[0].set_ylabel("Compression ratio")
        panels[1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, labelspacing=1)
        figure.savefig(folder / f"{Path(table['plot']).name}.png", dpi=120)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.plot", description=__doc__)
    parser.add_argument("folder", type=Path, help="the --out of an earlier run")
    draw(parser.parse_args().folder)
