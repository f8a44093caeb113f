"""Other tools open the tables with the right types, and the documented recipes run."""

import json
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pytest

ROOT = Path(__file__).resolve().parents[2]
PINNED = (ROOT / "tests/fixtures/columns.txt").read_text()
TABLES = [line.split(":")[0] for line in PINNED.splitlines()]
RECIPES = re.findall(
    r"```(sql|python)\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL
)


@pytest.mark.parametrize("table", TABLES)
def test_every_reader_finds_the_same_rows_in_both_formats(dataset, table):
    parquet, csv = (dataset / f"{table}.{extension}" for extension in ("parquet", "csv"))
    expected = pl.read_parquet(parquet)
    for frame in (
        pl.read_csv(csv, infer_schema_length=None),
        pd.read_parquet(parquet),
        pd.read_csv(csv),
        duckdb.read_parquet(str(parquet)),
        duckdb.read_csv(str(csv)),
    ):
        assert (list(frame.columns), frame.shape) == (expected.columns, expected.shape)


def test_polars_types(dataset):
    parquet = pl.read_parquet(dataset / "failures.parquet")
    csv = pl.read_csv(dataset / "failures.csv", try_parse_dates=True, infer_schema_length=None)
    assert parquet.schema["pr_targets"] == pl.List(pl.String)
    assert parquet.schema["time"] == pl.Datetime("us", "UTC")
    scalars = ["failure_id", "time", "pr", "line", "pr_author", "signature"]
    assert csv.select(scalars).schema == parquet.select(scalars).schema
    assert csv.select(scalars).equals(parquet.select(scalars))


def test_pandas_types(dataset):
    parquet = pd.read_parquet(dataset / "failures.parquet", dtype_backend="numpy_nullable")
    csv = pd.read_csv(
        dataset / "failures.csv", parse_dates=["time"], dtype_backend="numpy_nullable"
    )
    for frame in (parquet, csv):
        assert (str(frame["time"].dt.tz), str(frame["pr"].dtype)) == ("UTC", "Int64")
        sample = frame[frame["pr"] == 93090].iloc[0]
        assert sample["line"] == 238 and pd.isna(sample["time"]) and pd.isna(sample["pr_author"])


@pytest.mark.parametrize(("extension", "targets"), [("parquet", "VARCHAR[]"), ("csv", "VARCHAR")])
def test_duckdb_types(dataset, extension, targets):
    def types(table, columns):
        return [str(t) for t in duckdb.sql(f"select {columns} from '{dataset / table}'").types]

    assert types(f"failures.{extension}", "time, pr, signature, pr_targets") == [
        "TIMESTAMP WITH TIME ZONE",
        "BIGINT",
        "VARCHAR",
        targets,
    ]
    assert types(f"by_author.{extension}", "notified_rate") == ["DOUBLE"]
    assert types(f"commits.{extension}", "on_main") == ["BOOLEAN"]


def test_exported_statistics_equal_their_json(buildsift, dataset, tmp_path):
    buildsift("stats", dataset, "--by", "week", "-o", tmp_path / "weeks.parquet")
    weeks = pl.read_parquet(tmp_path / "weeks.parquet")
    rows = json.loads(buildsift("stats", dataset, "--by", "week", "--format", "json"))
    assert weeks.schema["week"] == pl.Date
    assert weeks["notified_rate"].to_list() == [row["notified_rate"] for row in rows]


@pytest.mark.parametrize(("language", "code"), RECIPES, ids=range(len(RECIPES)))
def test_a_recipe_gives_rows(dataset, monkeypatch, language, code):
    monkeypatch.chdir(dataset.parent)
    if language == "sql":
        assert duckdb.sql(code).fetchall()
    else:
        printed = subprocess.check_output([sys.executable, "-c", code], text=True)
        assert "sim" in printed.lower(), "a row names something in the synthetic mail"
