"""A plain training script. Its arguments name faults to plant. It prints what PyTorch itself says of each step."""

import hashlib
import json
import sys

import torch
from torch import nn

FAULTS = set(sys.argv[1:])
WIDTH, WORDS, LENGTH = 32, 50, 16


class Root(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(WIDTH))

    def forward(self, x):
        # The forward value is finite, and the gradient of the branch that is not taken is NaN.
        return (
            x + torch.where(self.weight > 9, (self.weight - 9).sqrt(), 0).mean() if "nan" in FAULTS else x * self.weight
        )


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(WORDS, WIDTH)
        self.frozen = nn.Linear(WIDTH, WIDTH).requires_grad_(False)
        self.layers = nn.ModuleList(nn.TransformerEncoderLayer(WIDTH, 2, 64, batch_first=True) for _ in range(2))
        self.side = nn.Linear(WIDTH, WIDTH)
        self.gate = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(inplace=True))
        self.precise = nn.Linear(WIDTH, WIDTH, dtype=torch.float64 if "float64" in FAULTS else torch.float32)
        self.root = Root()
        self.head = nn.Linear(WIDTH, WORDS)
        self.register_buffer("offset", torch.zeros(WIDTH))
        if "unused" in FAULTS:
            self.spare = nn.Parameter(torch.ones(3))
        if "dead" in FAULTS:
            nn.init.constant_(self.gate[0].bias, -1e3)

    def forward(self, words):
        x = self.frozen(self.embed(words)) + self.offset
        for layer in self.layers:
            x = layer(x, src_mask=nn.Transformer.generate_square_subsequent_mask(LENGTH))
        side = self.side(x)
        x = x + (side.detach() if "detached" in FAULTS else side) + self.gate(x)
        x = x + self.precise(x.to(self.precise.weight.dtype)).float()
        return self.head(self.root(x))


torch.manual_seed(0)
model = Transformer()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 3)
loader = torch.utils.data.DataLoader(torch.randint(WORDS, (80, LENGTH)), batch_size=8, shuffle=True)
history, losses, norms = [], [], []
for words in loader:
    logits = model(words)
    loss = nn.functional.cross_entropy(logits.flatten(0, 1), words.flatten())
    optimizer.zero_grad()
    loss.backward()
    norms.append({name: p.grad.norm().item() for name, p in model.named_parameters() if p.grad is not None})
    nn.utils.clip_grad_norm_(model.parameters(), 0.1)
    if "nan" in FAULTS:  # Clipping has spread it everywhere. Keep the weights sound for the next step.
        for p in model.parameters():
            p.grad = None if p.grad is None else p.grad.nan_to_num()
    optimizer.step()
    scheduler.step()
    losses.append(loss.item().hex())
    if "leak" in FAULTS:
        history.append(logits.detach())

state = model.state_dict()
weights = hashlib.sha256(b"".join(tensor.numpy().tobytes() for tensor in state.values())).hexdigest()
shapes = {key: [list(tensor.shape), str(tensor.dtype)] for key, tensor in state.items()}
elements = sum(p.numel() for p in model.parameters())
print(json.dumps({"losses": losses, "weights": weights, "norms": norms, "state": shapes, "elements": elements}))
