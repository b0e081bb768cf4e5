"""Our formulas against torch.utils.flop_counter, on real runs of a transformer and a ResNet, forward and backward."""

import pytest

from support import tool
from support.pytorch import Run

MODELS = {
    "transformer": """
layer = nn.TransformerEncoderLayer(32, 4, 64, dropout=0.0, batch_first=True)
model, x = nn.Sequential(nn.TransformerEncoder(layer, 2), nn.Linear(32, 50)), torch.randn(3, 16, 32)
""",
    "resnet": """
class Block(nn.Module):
    def __init__(self, wide, stride):
        super().__init__()
        first, dilated = nn.Conv2d(8, wide, 3, stride, 1), nn.Conv2d(wide, 8, 3, 1, 2, 2)
        self.body = nn.Sequential(first, nn.BatchNorm2d(wide), nn.ReLU(), dilated)
        self.skip = nn.Conv2d(8, 8, 1, stride)
    def forward(self, x):
        return (self.body(x) + self.skip(x)).relu()
head = nn.Sequential(nn.ConvTranspose2d(8, 4, 2, 2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 10))
model = nn.Sequential(nn.Conv2d(3, 8, 7, 2, 3), Block(12, 1), Block(16, 2), head)
x = torch.randn(2, 3, 32, 32)
""",
}
LOOP = """
import pathlib
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode
def step():
    with sdpa_kernel(SDPBackend.MATH):  # The counter has no formula for the CPU's fused attention.
        model(x).sum().backward()
with FlopCounterMode(display=False) as counter:
    step()
with torch.profiler.profile(record_shapes=True) as profiler:
    step()
profiler.export_chrome_trace(str(pathlib.Path(__file__).with_name("trace.json")))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(10):
    step(); optimizer.step()
print(counter.get_total_flops())
"""


@pytest.mark.parametrize("model", MODELS)
def test_flops_equal_those_of_pytorchs_counter(model, tmp_path):
    run = Run.of(tmp_path, MODELS[model] + LOOP)
    assert run.summary()["efficiency"]["flops"] == run.printed()
    assert tool.summary(tmp_path / "trace.json", "--whole")["efficiency"]["flops"] == run.printed()
