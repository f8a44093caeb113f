"""What the notebooks share: the dataset, and the look of their plots."""

import json
import os
from pathlib import Path

import matplotlib.pyplot as plt
import polars as pl
from matplotlib.axes import Axes

REPOSITORY = Path(__file__).resolve().parent.parent
COLOURS = {"related": "#d9622b", "unknown": "#b4bcc7", "unrelated": "#2f7fd1"}

plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False})
pl.Config(fmt_str_lengths=90, tbl_rows=15, tbl_hide_column_data_types=True, float_precision=3)


class Dataset:
    """A folder that `buildsift mine` wrote. A relative path starts at the repository's root."""

    def __init__(self, path: str | None = None) -> None:
        self.folder = REPOSITORY / (path or os.environ.get("BUILDSIFT_DATASET", "buildsift-out"))
        if not (self.folder / "manifest.json").exists():
            raise FileNotFoundError(f"{self.folder} is no dataset; `buildsift mine` writes one")
        self.manifest = json.loads((self.folder / "manifest.json").read_text(encoding="utf-8"))

    def table(self, name: str) -> pl.DataFrame:
        return pl.read_parquet(self.folder / f"{name}.parquet")

    def merged_prs(self) -> pl.DataFrame:
        """The PRs that could draw a report, as buildsift's own rates count them."""
        bot_began = pl.datetime(2024, 6, 15, time_zone="UTC")
        since_the_bot = (pl.col("merged_at") >= bot_began).fill_null(True)
        in_mail = pl.col("commit").is_not_null() & ~pl.col("only_in_history")
        return self.table("pull_requests").filter(in_mail, since_the_bot)


def plot(title: str, height: float = 3.2) -> Axes:
    _, axes = plt.subplots(figsize=(9, height), layout="constrained")
    axes.set_title(title, loc="left")
    return axes


def by_verdict(failures: pl.DataFrame, key: str, title: str) -> None:
    """Bars for the ten values of a column that have the most reports."""
    counts = [(pl.col("verdict") == verdict).sum().alias(verdict) for verdict in COLOURS]
    rows = failures.drop_nulls(key).group_by(key).agg(pl.len(), *counts)
    rows = rows.sort("len", key, descending=[True, False]).head(10).reverse()
    axes = plot(title, 1.2 + 0.27 * rows.height)
    left = rows["len"] * 0
    for verdict, colour in COLOURS.items():
        axes.barh(rows[key].to_list(), rows[verdict], left=left, color=colour, label=verdict)
        left = left + rows[verdict]
    axes.legend(loc="lower right")
