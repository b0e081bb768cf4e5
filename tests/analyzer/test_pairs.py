"""`compare` on real recordings from before and after one known change. pairs.tsv has the true mean step times."""

import csv

import pytest

from support import recordings, tool

# What must be named first: a span path, or else a kernel.
CAUSES = {
    "loader-workers": "DataLoaderIter",
    "graphed-model": "backward_pass",
    "compile": "sgemm",
    "block-size": "Fan2",
    "amp-while-loader-bound": None,
    "pinned-while-loader-bound": None,
    "item-while-gpu-bound": None,
}


@pytest.mark.parametrize(("name", "cause"), CAUSES.items())
def test_the_change_and_its_cause(name, cause):
    with recordings.path("pairs/pairs.tsv").open() as table:
        pair = tool.by("pair", csv.DictReader(table, delimiter="\t"))[name]
    output = tool.document("compare", recordings.path(pair["before"]), recordings.path(pair["after"]))
    assert output["change_percent"] == pytest.approx(100 * (int(pair["after_ns"]) / int(pair["before_ns"]) - 1), abs=3)
    assert output["verdict"] == ("improved" if cause else "inconclusive")
    assert not cause or cause in output["contributions"][0]["path"] + output["kernels"][0]["name"]
