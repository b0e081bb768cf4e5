"""Healthy programs, as people write them, get no fault and no waste, and train to the same bits."""

import pytest

from support import pytorch
from support.pytorch import Run

WEIGHTS = """
import hashlib
state = b"".join(getattr(p, "_local_tensor", p).detach().numpy().tobytes() for p in model.parameters())
if not torch.distributed.is_initialized() or torch.distributed.get_rank() == 0:
    print(json.dumps(hashlib.sha256(state).hexdigest()))
"""
MLP = "model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 16), nn.Tanh(), nn.Linear(16, 1))\n"
LOOP = """
optimizer = torch.optim.AdamW(model.parameters())
for i in range(12):
    x = torch.randn(16, 16)
    {}
    optimizer.step(); optimizer.zero_grad()
"""
LLAMA = """
import transformers
config = transformers.LlamaConfig(vocab_size=99, hidden_size=16, intermediate_size=32, num_hidden_layers=2,
                                  num_attention_heads=2, eos_token_id=None, pad_token_id=0)
model = transformers.LlamaForCausalLM(config)
data = [{"input_ids": ids, "labels": ids} for ids in torch.randint(1, 99, (96, 8))]
"""
PLAIN = {
    "experts": """
class Mixture(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate, self.parts = nn.Linear(16, 24), nn.ModuleList(nn.Linear(16, 16) for _ in range(24))
    def forward(self, x):
        weights, chosen = self.gate(x).softmax(-1).max(-1)
        return sum((self.parts[e](x[chosen == e]) * weights[chosen == e, None]).sum() for e in chosen.unique().tolist())
model = Mixture()
""" + LOOP.format("model(x[:4]).backward()"),
    "a head whose turn comes late": """
model = nn.ModuleDict({name: nn.Linear(16, 16) for name in ("body", "early", "late")})
""" + LOOP.format('model["early" if i < 9 else "late"](model["body"](x)).square().mean().backward()'),
    "torch.func": MLP + LOOP.format("""
    loss = lambda weights, row: torch.func.functional_call(model, weights, row).square().sum()
    each = torch.func.vmap(torch.func.grad(loss), (None, 0))({k: p.detach() for k, p in model.named_parameters()}, x)
    for key, p in model.named_parameters(): p.grad = each[key].mean(0)"""),
    "a frozen judge and a target network": MLP + """
judge, target = nn.Linear(1, 1).eval(), nn.Linear(16, 1)
""" + LOOP.format("(judge(model(x)) - target(x).detach()).square().mean().backward()"),
    "some parameters stepped by hand": MLP + """
extra = nn.Linear(1, 1)
""" + LOOP.format("""extra(model(x)).square().mean().backward()
    for p in extra.parameters(): p.data -= 0.1 * p.grad; p.grad = None"""),
    "gradients zeroed through data": MLP + LOOP.format("model(x).square().mean().backward()").replace(
        "optimizer.zero_grad()", "[p.grad.data.zero_() for p in model.parameters()]"
    ),
    "adversarial training": MLP + LOOP.format("""
    model(x.requires_grad_()).sum().backward(); optimizer.zero_grad()
    model((x + 0.1 * x.grad.sign()).detach()).square().mean().backward()"""),
    "L-BFGS": MLP + """
optimizer = torch.optim.LBFGS(model.parameters(), lr=0.01, max_iter=2)
x = torch.randn(64, 16)
def closure():
    optimizer.zero_grad(); loss = (model(x) - x[:, :1]).square().mean(); loss.backward(); return loss
for _ in range(12): optimizer.step(closure)
""",
    "a function that keeps its locals": MLP + """
def train(rows):
    settings, other = locals(), nn.Linear(1, 1)
    optimizer, rows = torch.optim.SGD([*model.parameters(), *other.parameters()], 0.01), None
    for _ in range(12):
        other(model(torch.randn(settings["rows"], 16))).sum().backward(); optimizer.step(); optimizer.zero_grad()
train(4)
""",
    "compiled": MLP + "run = torch.compile(model, backend='aot_eager')" + LOOP.format("run(x).sum().backward()"),
    "partly compiled": MLP + "model[2].compile(backend='aot_eager')" + LOOP.format("model(x).sum().backward()"),
}  # fmt: skip
WITH_FRAMEWORKS = {
    "trainer": LLAMA + """
import peft, tempfile
model = peft.get_peft_model(model, peft.LoraConfig(r=2, target_modules=["q_proj"], task_type="CAUSAL_LM"))
with tempfile.TemporaryDirectory() as folder:
    arguments = transformers.TrainingArguments(
        folder, max_steps=12, per_device_train_batch_size=2, gradient_accumulation_steps=2, gradient_checkpointing=True,
        report_to=[], use_cpu=True, disable_tqdm=True, save_strategy="no")
    transformers.Trainer(model, arguments, train_dataset=data).train()
""",
    "accelerate": LLAMA + """
import accelerate
accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=4, mixed_precision="bf16")
optimizer, loader = torch.optim.AdamW(model.parameters()), torch.utils.data.DataLoader(data, 2)
model, optimizer, loader = accelerator.prepare(model, optimizer, loader)
for batch in loader:
    with accelerator.accumulate(model):
        accelerator.backward(model(**batch).loss); optimizer.step(); optimizer.zero_grad()
""",
    "generate": LLAMA + """
prompt = data[0]["input_ids"][None]
model.eval().generate(prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=12, do_sample=True, top_p=0.9)
""",
}  # fmt: skip


def assert_healthy(run, steps=12):
    assert not run.complaints() and run.summary()["updates"]["count"] == steps
    assert run.printed() == run.printed_without_us()


@pytest.mark.parametrize("case", PLAIN)
def test_plain_pytorch(case, tmp_path):
    run = Run.of(tmp_path, PLAIN[case] + WEIGHTS)
    assert_healthy(run)
    assert run.keys("present")


@pytest.mark.parametrize("case", WITH_FRAMEWORKS)
def test_frameworks(case, tmp_path):
    assert_healthy(Run.of(tmp_path, WITH_FRAMEWORKS[case] + WEIGHTS, interpreter=pytorch.python_with_frameworks()))


def test_lightning_and_its_slow_callback(tmp_path):
    source = f"""
import time, lightning
{MLP}
class Task(lightning.LightningModule):
    def __init__(self):
        super().__init__(); self.net = model
    def training_step(self, batch, _): return self.net(batch).square().mean()
    def validation_step(self, batch, _): self.log("loss", self.net(batch).mean())
    def configure_optimizers(self): return torch.optim.AdamW(self.parameters())
class Slow(lightning.Callback):
    def on_train_batch_end(self, *_):
        time.sleep(0.1)
loader = torch.utils.data.DataLoader(torch.randn(48, 16), 4)
lightning.Trainer(max_epochs=1, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False,
                  callbacks=[Slow()], gradient_clip_val=1.0).fit(Task(), loader, loader)
"""
    run = Run.of(tmp_path, source + WEIGHTS, interpreter=pytorch.python_with_frameworks())
    assert_healthy(run)
    first = run.query("findings")[0]["source"]
    assert (run.line_of(first), first["function"]) == ("time.sleep(0.1)", "on_train_batch_end")


def test_five_steps_of_a_critic_and_one_of_its_generator_are_one_update(tmp_path):
    source = f"""
{MLP}
generator = nn.Linear(8, 16)
of_critic, of_generator = (torch.optim.Adam(each.parameters(), 1e-4) for each in (model, generator))
for _ in range(12):
    for _ in range(5):
        with torch.no_grad(): real, fake = torch.randn(4, 16), generator(torch.randn(4, 8))
        mixed = ((real + fake) / 2).requires_grad_()
        (slope,) = torch.autograd.grad(model(mixed).sum(), mixed, create_graph=True)
        of_critic.zero_grad()
        (model(fake).mean() - model(real).mean() + (slope.norm(dim=1) - 1).square().mean()).backward(); of_critic.step()
    of_generator.zero_grad(); (-model(generator(torch.randn(4, 8))).mean()).backward(); of_generator.step()
"""
    run = Run.of(tmp_path, source + WEIGHTS)
    assert_healthy(run)
    assert run.counts()["optimizer"] == 6 and run.keys("zero") == {"4.bias"}


@pytest.mark.parametrize(
    "wrap",
    [
        "model = nn.parallel.DistributedDataParallel(model)",
        # The last layer has one row, which leaves the second rank an empty shard.
        "mesh = init_device_mesh('cpu', (2,)); [fully_shard(each, mesh=mesh) for each in (*model[::2], model)]",
    ],
    ids=["ddp", "fsdp2"],
)
def test_two_ranks(wrap, tmp_path):
    training = MLP + wrap + LOOP.format("model(x + rank).square().mean().backward()") + WEIGHTS
    source = f"""
import os, tempfile
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
def train(rank, store):
    os.environ.update(RANK=str(rank), WORLD_SIZE="2", GLOO_SOCKET_IFNAME="lo")
    torch.distributed.init_process_group("gloo", init_method=f"file://{{store}}", rank=rank, world_size=2)
    exec({training!r}, globals() | {{"rank": rank}})
    torch.distributed.destroy_process_group()
if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(train, (folder + "/store",), nprocs=2)
"""
    run = Run.of(tmp_path, source)
    assert_healthy(run)
    assert {row["rank"] for row in run.query("gradients")} == {0, 1}
