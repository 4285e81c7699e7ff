"""Draws the end-to-end figures of one or more runs of `veilseq bench --json`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from veilseq.bench.peer import CIRCUITS

Record = dict[str, Any]

# By scheme: its name in the legend, and a colour that colour-blind readers tell from the others.
_SERIES = {
    "compact": ("veilseq", "#0072b2"),
    "paper-127": ("veilseq, paper-127", "#009e73"),
    "paper-87": ("veilseq, paper-87", "#56b4e9"),
    "peer": ("emp-toolkit, differences", "#d55e00"),
    "textbook": ("emp-toolkit, textbook", "#777777"),
}


def plot(
    reports: Annotated[
        list[Path], typer.Argument(help="Where two measure a case, the later wins.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("docs/performance.png"),
) -> None:
    """Time and bytes for a cell of each metric, over ACGT, against the emp-toolkit peer."""
    loaded = [json.loads(path.read_text()) for path in reports]
    records = {
        (record["metric"], record["scheme"], record["link"], record["length"]): record
        for report in loaded
        for record in report.get("end_to_end", [])
        if record["alphabet"] == "acgt"
    }.values()
    metrics = [name for name in CIRCUITS if any(record["metric"] == name for record in records)]
    if not metrics:
        raise typer.BadParameter("no report has a trial or tls section")

    figure = Figure(figsize=(max(8, 2.4 * len(metrics)), 6.2), layout="constrained")
    grid = figure.subplots(2, len(metrics), sharey="row", squeeze=False, height_ratios=(3, 2))
    for metric, times, sizes in zip(metrics, *grid, strict=True):
        own = sorted((r for r in records if r["metric"] == metric), key=lambda r: r["length"])
        times.set_title(metric)
        _draw_times(times, own)
        _draw_sizes(sizes, own)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
    grid[0, 0].set_ylabel("wall ns a cell (log scale)")
    grid[1, 0].set_ylabel("bytes a cell")
    lines = {line.get_label(): line for axes in grid[0] for line in axes.lines}
    figure.legend(handles=lines.values(), loc="outside lower center", ncols=4, frameon=False)
    hardware = loaded[-1]["hardware"]
    figure.suptitle(f"End to end on {hardware['cores']} cores ({hardware['cpu']}); lower is better")
    figure.savefig(output, dpi=120)


def _draw_times(axes: Axes, records: list[Record]) -> None:
    for scheme, (name, colour) in _SERIES.items():
        for tls in (False, True):
            points = [r for r in records if r["scheme"] == scheme and (r["link"] == "tls") == tls]
            if points:
                axes.plot(
                    [point["length"] for point in points],
                    [point["ns_per_cell"] for point in points],
                    "o--" if tls else "o-",
                    color=colour,
                    markersize=5,
                    markerfacecolor="white" if tls else colour,
                    label=f"{name}, TLS" if tls else name,
                )
    axes.set(xlabel="symbols", yscale="log")
    axes.set_xticks(sorted({record["length"] for record in records}))
    axes.tick_params(axis="x", labelsize=8)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(axis="y", alpha=0.3)


def _draw_sizes(axes: Axes, records: list[Record]) -> None:
    """At the greatest length, where a pair's set-up counts least."""
    sizes = {record["scheme"]: record["bytes_per_cell"] for record in records}
    schemes = [scheme for scheme in _SERIES if scheme in sizes]
    bars = axes.bar(
        range(len(schemes)),
        [sizes[scheme] for scheme in schemes],
        color=[_SERIES[scheme][1] for scheme in schemes],
    )
    axes.bar_label(bars, fmt="{:,.0f}", fontsize=9)
    axes.set_xticks([])


if __name__ == "__main__":
    typer.run(plot)
