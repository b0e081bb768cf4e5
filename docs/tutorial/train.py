"""The tutorial's script: a small classifier with three common mistakes. It runs on a GPU if there is one."""

import time

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 256 * 80

    def __getitems__(self, indices):
        time.sleep(0.016)  # Stands for reading a batch from network storage.
        return [(torch.full((64,), index % 100 / 100), index % 100) for index in indices]


def accuracy(logits, labels):
    hits = 0
    for row, label in zip(logits.detach(), labels, strict=True):
        scores = [score.item() for score in row]
        hits += scores.index(max(scores)) == label.item()
    return hits / len(labels)


def save_checkpoint(model):
    torch.save(model.state_dict(), "model.pt")
    time.sleep(0.08)  # Stands for its upload.


model = torch.nn.Sequential(torch.nn.Linear(64, 512), torch.nn.ReLU(), torch.nn.Linear(512, 100)).to(device)
optimizer = torch.optim.AdamW(model.parameters())
loader = torch.utils.data.DataLoader(Samples(), batch_size=256, shuffle=True, num_workers=0)

history = []
for step, (inputs, labels) in enumerate(loader, 1):
    inputs, labels = inputs.to(device), labels.to(device)
    logits = model(inputs)
    loss = torch.nn.functional.cross_entropy(logits, labels)
    optimizer.zero_grad()
    loss.backward()
    history.append(accuracy(logits, labels))
    optimizer.step()
    if step % 10 == 0:
        save_checkpoint(model)
print(f"accuracy {sum(history) / len(history):.0%}")
