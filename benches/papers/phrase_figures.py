"""The four figures of benches/papers/phrases.py."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from numpy.typing import NDArray

type Ratios = dict[str, NDArray[np.float64]]


@contextmanager
def _save_figure(
    output_directory: Path, figure_number: int, labels: tuple[str, str], grid_size: int = 1
) -> Iterator[Any]:
    figure = Figure((4.2 * grid_size, 3 if grid_size == 1 else 4.6), layout="constrained")
    yield figure.subplots(grid_size, grid_size, sharex=True, sharey=True)
    figure.supxlabel(labels[0], fontsize="medium")
    figure.supylabel(labels[1], fontsize="medium")
    figure.savefig(output_directory / f"phrase-figure-{figure_number}.png", dpi=90)


def plot_perplexity(curves: pl.DataFrame, output_directory: Path) -> None:
    with _save_figure(output_directory, 1, ("Words in the vocabulary", "Perplexity")) as axes:
        axes.plot(curves["vocabulary"], curves["lda"], "o-", label="LDA")
        axes.plot(curves["vocabulary"], curves["mixture"], "s--", label="Multinomial mixture")
        axes.set_ylim(bottom=0)
        axes.legend()


def plot_stability(curves: pl.DataFrame, output_directory: Path) -> None:
    with _save_figure(output_directory, 2, ("Words in the vocabulary", "Stability index")) as axes:
        axes.plot(curves["vocabulary"], curves["stability"], "o-", label="LDA")
        axes.plot(curves["vocabulary"], curves["floor"], ":", color="grey", label="Shuffled")
        axes.set_ylim(top=1)
        axes.legend()


def plot_ratios(ratios_by_feature: Ratios, output_directory: Path) -> None:
    with _save_figure(
        output_directory, 3, ("Features, by document ratio", "Document ratio")
    ) as axes:
        for (name, values), line in zip(ratios_by_feature.items(), ("-", "--"), strict=True):
            axes.semilogy(np.sort(values), line, label=f"{name}: mean {values.mean():.4f}")
        axes.legend()


def plot_normalizations(ordered: Ratios, selected_count: int, output_directory: Path) -> None:
    x_label = f"Chunks, by variance; the top {selected_count:,} are right of the line"
    labels = (x_label, "Document ratio")
    with _save_figure(output_directory, 4, labels, grid_size=2) as grid:
        for axes, (name, values) in zip(grid.flat, ordered.items(), strict=True):
            axes.semilogy(values, ".", color="grey", markersize=2)
            axes.axvline(len(values) - selected_count)
            axes.set_title(f"{name}: mean {values[-selected_count:].mean():.4f}", fontsize="medium")
