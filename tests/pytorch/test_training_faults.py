"""The classic bugs of a training loop, each with the parameters that it concerns."""

import pytest

from support.pytorch import Run

LOOP = """
model = nn.Sequential(nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 1))
optimizer = torch.optim.SGD({parameters}.parameters(), 0.01)
{then}
for _ in range(9):
    {clear}
    model[2](model[1](model[0](torch.randn(8, 16))){cut}).square().mean().backward(); optimizer.step()
"""
HEALTHY = {"parameters": "model", "then": "", "clear": "optimizer.zero_grad()", "cut": ""}


@pytest.mark.parametrize(
    ("change", "code", "keys"),
    [
        ({"parameters": "model[0]"}, "not_in_optimizer", '"2.weight", "2.bias"'),
        ({"then": "model[2] = nn.Linear(16, 3)"}, "stale_optimizer", '"2.weight", "2.bias"'),
        ({"clear": ""}, "no_zero_grad", '"0.weight", "0.bias", "2.weight", "2.bias"'),
        ({"clear": "model[0].zero_grad()"}, "no_zero_grad", '"2.weight", "2.bias"'),
        ({"cut": ".detach()"}, "missing_gradients", '"0.weight", "0.bias"'),
        (
            {"then": "scale = nn.Parameter(torch.ones(1)); optimizer.add_param_group({'params': scale})"},
            "missing_gradients",
            '"scale"',
        ),
    ],
)
def test_a_bug_is_one_fault(change, code, keys, tmp_path):
    ((found, message),) = Run.of(tmp_path, LOOP.format(**HEALTHY | change)).complaints().items()
    assert found == code and message.endswith(": " + keys)


def test_a_layer_that_never_runs_is_missing_and_is_named_with_its_model(tmp_path):
    source = """
    def main():
        actor, critic = (nn.ModuleList(nn.Linear(4, 4) for _ in range(count)) for count in (2, 3))
        optimizer = torch.optim.SGD([*actor.parameters(), *critic.parameters()], 0.01)
        for _ in range(9):
            x = torch.ones(4)
            for layer in (*actor, *critic[:2]):
                x = layer(x)
            optimizer.zero_grad(); x.sum().backward(); optimizer.step()
    main()
    """
    assert Run.of(tmp_path, source).complaints()["missing_gradients"].endswith('"critic.2.weight", "critic.2.bias"')


def test_a_loose_parameter_is_not_taken_for_the_master_weights_of_a_forgotten_model(tmp_path):
    source = """
    model, centres = nn.Linear(4, 8), nn.Parameter(torch.randn(100, 8))
    optimizer = torch.optim.SGD([centres], 0.01)
    for _ in range(9):
        optimizer.zero_grad(); (model(torch.ones(4)) @ centres.T).square().sum().backward(); optimizer.step()
    """
    assert Run.of(tmp_path, source).complaints()["not_in_optimizer"].endswith('"weight", "bias"')


def test_a_layer_that_is_cut_off_in_every_expert_is_missing(tmp_path):
    source = """
    model = nn.ModuleDict({"experts": nn.ModuleList(nn.ModuleList(nn.Linear(4, 4) for _ in "ab") for _ in "ab")})
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for _ in range(9):
        optimizer.zero_grad()
        sum(last(first(torch.ones(4)).detach()).sum() for first, last in model["experts"]).backward(); optimizer.step()
    """
    assert Run.of(tmp_path, source).keys("missing") == {
        f"experts.{i}.0.{key}" for i in "01" for key in ("weight", "bias")
    }
