"""The folder that the manual's commands run in, and the programs that they name."""

import json
import struct
import sys

import simulate
from support import pytorch, tool
from support.script import MS, PLAIN, US, Script

TRAIN_PY = """
import time, torch
model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
while True:
    optimizer.zero_grad(); model[1](model[0](torch.ones(4)){cut}).backward(); time.sleep({pause}); optimizer.step()
"""

# Starts its tasks on this machine, with the variables that Slurm gives them.
SRUN = """
option=$1 tasks=$2; shift 2
for rank in $(seq 0 $((tasks - 1))); do
  SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_PROCID=$rank SLURM_NTASKS=$tasks "$@" & pids="$pids $!"
done
for pid in $pids; do wait $pid || exit; done
"""


def train_py(pause=0.001, cut=""):
    return TRAIN_PY.format(pause=pause, cut=cut)


def training(launches):
    """For the stand-in's player: a loop that waits for its data, and then launches small kernels."""
    script = Script()

    def step(number):
        if number in (2, 3):
            script.add("enter", name="cuProfilerStart" if number == 2 else "cuProfilerStop").add("leave")
        with script.range("data_loader"):
            script.wait(3 * MS)
        with script.range("forward"):
            for _ in range(launches):
                script.launch("gemm")
                script.wait(50 * US)
        script.launch("adam")

    return "\n".join(script.steps(25, step).lines) + "\n"


def program(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


class Workspace:
    def __init__(self, folder):
        self.folder, self.bin = folder / "work", folder / "bin"
        (self.folder / "main").mkdir(parents=True)
        self.bin.mkdir()
        self.env = {
            "PATH": f"{tool.COMMAND.parent}:{self.bin}:/usr/bin:/bin:{tool.DEPS}/conda/bin",
            "STANDIN_CUPTI": PLAIN.standin(),
            "BROWSER": "true",
            "OMP_NUM_THREADS": 1,
        }
        program(self.bin / "srun", SRUN)
        for name, launches in (("plain", 40), ("plain--fused", 4)):
            (self.bin / name).write_text(training(launches))
        program(self.folder / "train", f'exec {PLAIN.program("player")} "{self.bin}/plain$1"')
        for name, pause in {"train": 0.01, "new": 0.001, "old": 0.01, "main/train": 0.05}.items():
            (self.folder / f"{name}.py").write_text(train_py(pause))
        header = json.dumps({"0.bias": {"dtype": "F32", "shape": [4], "data_offsets": [0, 16]}}).encode()
        (self.folder / "model.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + bytes(16))

    def provide(self, commands):
        """Makes the inputs that the commands read and do not make."""
        for name, flags in (("run/", ""), ("before/", ""), ("after/", "--fused")):
            if f" {name}" in commands and f"-o {name}" not in commands and not (self.folder / name).exists():
                self.shell(f"tracegraph run -o {name} -- ./train {flags}")
        if "job/" in commands:
            simulate.write(simulate.Job(), self.folder / "job")
        if "--torch" in commands:
            self.env["PATH"] = f"{pytorch.python().parent}:{self.env['PATH']}"
        elif "python" in commands:
            program(self.bin / "python", f'PYTHONPATH={pytorch.PACKAGE} exec {sys.executable} "$@"')

    def shell(self, commands, **options):
        words = ["bash", "-e", "-o", "pipefail", "-c", commands]
        return tool.execute(words, env=self.env, cwd=self.folder, timeout=900, **options)
