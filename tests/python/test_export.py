"""Exports, as the Frictionless library reads them."""

import json

import frictionless
import pytest


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize("has_key", [False, True])
def test_the_description_fits_the_tables_and_their_keys(buildsift, tmp_path, form, has_key):
    (tmp_path / "key").write_text("a long secret")
    key = ["--pseudonym-key", tmp_path / "key"] if has_key else []
    inputs = ["data", "tests/fixtures/history-1"]
    buildsift("export", *inputs, "-o", tmp_path / "out", "--format", form, *key)
    package = tmp_path / "out/datapackage.json"
    report = frictionless.validate(str(package))
    assert report.flatten(["message"])[:3] == []
    assert len(report.tasks) == len(json.loads(package.read_text())["resources"]) > 10
