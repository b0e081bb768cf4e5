"""`run --torch` on a transformer with planted faults, and on the same model without them."""

import json
import struct

import pytest

from support import pytorch, tool

pytestmark = pytest.mark.xdist_group("transformer")
SCRIPT = pytorch.SCRIPTS / "transformer.py"


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    return pytorch.Run(tmp_path_factory.mktemp("healthy"), SCRIPT)


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return pytorch.Run(
        tmp_path_factory.mktemp("faulty"), SCRIPT, "unused", "detached", "nan", "dead", "leak", "float64"
    )


def checkpoint(path, state):
    """The header of a safetensors file, which is all that is read."""
    types = {"torch.float32": "F32", "torch.float64": "F64"}
    entries = {
        key: {"dtype": types[dtype], "shape": shape, "data_offsets": [0, 0]} for key, (shape, dtype) in state.items()
    }
    header = json.dumps(entries | {"__metadata__": {"format": "pt"}}).encode()
    path.write_bytes(struct.pack("<Q", len(header)) + header)
    return path


def test_the_healthy_model_has_only_findings_of_speed(healthy, tmp_path):
    findings = healthy.query(
        "findings", "--checkpoint", checkpoint(tmp_path / "m.safetensors", healthy.printed()["state"])
    )
    assert findings and not [row["message"] for row in findings if row["category"] in ("fault", "waste")]
    assert not [row["key"] for row in healthy.query("gradients") if row["state"] != "present" or "frozen" in row["key"]]


def test_updates_are_optimizer_steps_and_the_probed_one_is_named(healthy):
    summary = healthy.summary()
    assert [summary["updates"][field] for field in ("count", "selected", "probed")] == [10, 5, 6]
    assert summary["provenance"]["phase"] == "train"
    assert [row["state"] for row in healthy.query("updates")][3:7] == ["armed", "captured", "probed", "probed"]
    assert "gradients and tensors are from step 6" in healthy.stderr


def test_losses_and_weights_are_bit_identical(healthy):
    assert healthy.printed() == healthy.printed_without_us()


def test_norms_are_pytorchs_own_before_clipping(healthy):
    expected = healthy.printed()["norms"][5]
    assert sum(norm**2 for norm in expected.values()) > 0.1**2
    assert {row["key"]: row["norm"] for row in healthy.query("gradients")} == pytest.approx(expected, rel=1e-5)


def test_spans_name_phases_and_modules_in_both_directions(healthy):
    counts = healthy.counts()
    for phase in ("forward", "backward"):
        assert (
            counts[f"{phase}/Transformer/layers.1/layers.1.linear1"] == counts[f"{phase}/Transformer/gate/gate.1"] == 1
        )
    assert (counts["data_loader"], counts["optimizer"], counts["backward"]) == (1, 1, 1)


def test_modules_add_up(healthy):
    modules = tool.by("name", healthy.query("modules"))
    assert modules["Transformer"]["parameters"] == healthy.printed()["elements"]
    assert (modules["head"]["parameters"], modules["head"]["calls"], modules["head"]["type"]) == (
        32 * 50 + 50,
        1,
        "Linear",
    )
    for field in ("forward_ns", "backward_ns", "allocated_bytes", "parameters"):
        assert (
            modules["layers"][field]
            == modules["layers.0"][field] + modules["layers.1"][field]
            < modules["Transformer"][field]
        )


def test_what_is_live_at_the_peak_sums_to_it(healthy):
    memory = healthy.summary()["memory"]
    live = {row["category"]: row["bytes"] for row in memory["live_at_peak"]}
    trained = healthy.printed()["elements"] - (32 * 32 + 32)
    assert sum(live.values()) == memory["peak_bytes"] and memory["driver_peak_bytes"] is None
    assert live["parameter"] == 4 * healthy.printed()["elements"]
    assert live["optimizer_state"] == 4 * (2 * trained + len(healthy.printed()["norms"][0]))  # Two moments and a step.
    assert sum(row["bytes"] for row in healthy.query("memory") if row["live_at_peak"]) == memory["peak_bytes"]


def test_each_planted_fault_is_found_and_named(faulty):
    findings = faulty.findings()
    assert faulty.keys("missing") == {"spare", "side.weight", "side.bias"}
    assert all(key in findings["missing_gradients"]["message"] for key in faulty.keys("missing"))
    assert faulty.keys("zero") == {"gate.0.weight", "gate.0.bias"}
    assert findings["zero_gradients"]["path"] == "forward/Transformer/gate/gate.1"
    assert faulty.keys("non_finite") == {"root.weight"}
    assert findings["non_finite_gradients"]["path"] == "forward/Transformer/root"
    assert "aten::sqrt" in findings["non_finite_gradients"]["message"]
    assert findings["retained_memory"]["path"] == "forward/Transformer/head"
    assert findings["retained_memory"]["evidence"]["growth_bytes"] == 8 * 16 * 50 * 4
    assert findings["float64_work"]["path"] == "forward/Transformer/precise"


def test_faults_rank_above_any_gain_and_all_are_in_the_summary(faulty):
    findings = faulty.summary()["findings"]
    assert [row["category"] for row in findings][:4] == ["fault", "fault", "fault", "speed"]
    assert {"retained_memory", "float64_work"} <= {row["code"] for row in findings}
    tool.document("report", faulty.folder)


def test_a_renamed_checkpoint_key_is_found(healthy, tmp_path):
    state = healthy.printed()["state"]
    state["lm_head.weight"] = state.pop("head.weight")
    state["side.bias"] = [[33], "torch.float32"]
    state["offset"][1] = "torch.float64"
    flags = ("--checkpoint", checkpoint(tmp_path / "m.safetensors", state))
    assert {
        row["key"]: (row["match"], row["likely_key"])
        for row in healthy.query("parameters", *flags)
        if row["match"] != "matched"
    } == {
        "head.weight": ("missing", "lm_head.weight"),
        "lm_head.weight": ("extra", "head.weight"),
        "side.bias": ("mismatched", None),
        "offset": ("mismatched", None),
    }
    assert "lm_head.weight" in healthy.findings(*flags)["checkpoint_mismatch"]["message"]


@pytest.mark.parametrize(
    "content",
    [b"", b"PK\x03\x04\x00\x00\x08\x08rest", struct.pack("<Q", 99) + b"{}", struct.pack("<Q", 7) + b'{"a":1}'],
)
def test_a_file_that_is_no_checkpoint(content, healthy, tmp_path):
    (tmp_path / "m").write_bytes(content)
    assert (
        tool.error("query", healthy.folder, "--kind", "parameters", "--checkpoint", tmp_path / "m")["code"]
        == "bad_checkpoint"
    )
