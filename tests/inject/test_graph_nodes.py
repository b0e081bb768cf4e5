"""A replayed kernel keeps the ranges that were open when it was captured."""

from support import tool
from support.script import US, Script


def test_a_replayed_kernel_keeps_its_ranges(flavour, tmp_path):
    script = Script()
    with script.range("model"):
        for node, layer in enumerate(("attention", "mlp"), 1):
            with script.range(layer):
                script.add("graph_node", node=node)
    script.add("graph_node", node=3)
    for node in (1, 2, 3):
        script.add("graph_node", node=10 + node, original=node)

    def replay(_):
        with script.call("cudaGraphLaunch_v10000"):
            for node in (1, 2, 3):
                script.add("kernel", name=f"k{node}", after=node * 20 * US, for_=10 * US, graph=1, node=10 + node)

    folder = script.steps(8, replay).play(tmp_path, flavour).folder
    assert [row["path"] for row in tool.query(folder, "kernel-runs")] == [
        "step/model/attention",
        "step/model/mlp",
        "step",
    ]
    assert tool.by("path", tool.query(folder, "tree"))["step/model"]["kernel_ns"] == 20 * US
    assert len([record for record in tool.records(folder, "kernel") if "captured_in" in record]) == 2
