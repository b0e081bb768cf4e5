"""Throughput, slow steps and comparisons, on scripts whose times come from sleeping."""

import pytest

from support import tool
from support.pytorch import Run

TRAIN = """
import io, time
class Net(nn.Linear):
    def forward(self, x):
        time.sleep(0.02 + 0.00025 * len(x))
        return super().forward(x)
model = nn.Sequential(nn.Linear(4, 4), Net(4, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for step, x in enumerate(torch.utils.data.DataLoader(torch.randn({steps} * {batch}, 4), {batch}), 1):
    {forward}.sum().backward(); optimizer.step(); optimizer.zero_grad()
    if step % 10 == 0:
        {chore}
"""


def train(folder, steps=12, batch=8, forward="model(x)", chore="pass", flags=()):
    folder.mkdir(exist_ok=True)
    source = TRAIN.format(steps=steps, batch=batch, forward=forward, chore=chore)
    return Run.of(folder, source, flags=("--torch", *flags))


@pytest.mark.parametrize(
    ("chore", "cause"), [("torch.save({}, io.BytesIO())", "checkpoint"), ("model.eval(); model.train()", "evaluation")]
)
def test_a_periodic_chore_leads_and_is_named(chore, cause, tmp_path):
    top = train(tmp_path, steps=45, chore=chore + "; time.sleep(1)").summary()["findings"][0]
    assert (top["code"], top["evidence"]["period"], top["evidence"]["cause"]) == ("periodic_slow_steps", 10, cause)
    assert top["gain_ns"] == pytest.approx(100e6, rel=0.1)


def test_a_slow_step_of_the_programs_own_is_no_distortion(tmp_path):
    run = train(tmp_path, steps=18, chore="time.sleep(1)", flags=("--step", 11))
    assert "capture_distortion" not in run.findings() and run.summary()["totals"]["wall_ns"] > 1e9


def test_a_larger_batch_is_judged_by_throughput(tmp_path):
    small, large = (train(tmp_path / str(batch), steps=20, batch=batch) for batch in (16, 256))
    figures = large.summary()["run"]
    assert figures["samples_per_s"] == pytest.approx(256e9 / figures["mean_ns"], rel=0.001)
    output = tool.document("compare", small.folder, large.folder)
    assert (output["verdict"], output["metric"]) == ("improved", "samples_per_s") and output["delta_ns"] > 0


def test_a_new_fault_fails_the_gate(tmp_path):
    sides = train(tmp_path / "a").folder, train(tmp_path / "b", forward="model[1](model[0](x).detach())").folder
    output = tool.document("compare", *sides, "--fail-on-regression", status=3)
    assert [row["code"] for row in output["new_faults"]] == ["missing_gradients"] and "0.weight" in output["reason"]
    assert tool.document("compare", *reversed(sides))["new_faults"] == []


@pytest.mark.parametrize("given", ["ids[:, -1:] if token else ids", "ids"])
def test_generation_has_prefill_and_decode(given, tmp_path):
    source = f"""
        class Model(nn.Embedding):
            def forward(self, input_ids, use_cache):
                return super().forward(input_ids)
        model = Model(9, 4)
        for _ in range(3):
            ids = torch.ones(2, 30, dtype=torch.long)
            for token in range(5):
                model(input_ids={given}, use_cache=True)
                ids = torch.cat([ids, ids[:, :1]], dim=1)
    """
    rows = Run.of(tmp_path, source).query("steps")
    assert [(row["kind"], row["tokens"]) for row in rows[5:]] == ([("prefill", 60)] + [("decode", 2)] * 4) * 2


def test_batches_that_vary_give_no_throughput(tmp_path):
    source = TRAIN.replace(
        "torch.utils.data.DataLoader(torch.randn({steps} * {batch}, 4), {batch})",
        "map(torch.ones, [(n, 4) for n in range(1, 20)])",
    )
    assert Run.of(tmp_path, source.format(forward="model(x)", chore="pass")).summary()["run"]["samples_per_s"] is None
