"""Exports, as the Frictionless library reads them."""

import json

import frictionless
import pyarrow.parquet as pq
import pytest


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize("has_key", [False, True])
def test_the_description_fits_the_tables_and_their_keys(buildsift, tmp_path, form, has_key):
    (tmp_path / "key").write_text("a long secret")
    key = ["--pseudonym-key", tmp_path / "key"] if has_key else []
    inputs = ["data", "tests/fixtures/history-1"]
    buildsift("export", *inputs, "-o", tmp_path / "out", "--format", form, *key)
    description = json.loads((tmp_path / "out/datapackage.json").read_text())
    assert frictionless.Package.validate_descriptor(description).flatten(["message"]) == []
    if form == "parquet":
        # The library reads Parquet through pandas, which turns a null integer into NaN.
        for resource in description["resources"]:
            table = pq.read_table(tmp_path / "out" / resource.pop("path"))
            rows = [list(row.values()) for row in table.to_pylist()]
            resource.update(format="inline", data=[table.column_names, *rows])
    report = frictionless.Package(description, basepath=str(tmp_path / "out")).validate()
    assert report.flatten(["message"])[:3] == []
    assert len(report.tasks) == len(description["resources"]) > 10
