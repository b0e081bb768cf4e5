"""Jobs that keep running while a test asks them for snaps, or makes them slow."""

import contextlib
import textwrap

from support import processes, pytorch, tool
from support.script import PLAIN


class Job:
    def __init__(self, process, folder):
        self.process, self.folder = process, folder

    def tell(self, command):
        """Returns the numbers that the job answers with. The first is the step in which the command took effect."""
        print(command, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, self.process.stderr.read()
        return [int(word) for word in answer.split()]

    def reach(self, step):
        processes.until(lambda: self.tell("go")[0] >= step)

    def snap(self, *flags):
        return tool.document("snap", self.folder, *flags)

    def written(self, name, ranks=1):
        processes.until(lambda: len(tool.dumps(self.folder / name)) == ranks)
        return self.folder / name

    def end(self):
        """Returns its standard error."""
        errors = self.process.communicate("quit\n", timeout=120)[1]
        assert self.process.returncode == 0 and "Sanitizer" not in errors and "internal error" not in errors, errors
        return errors


@contextlib.contextmanager
def native(folder, flavour=PLAIN, pace=2000, gpu=True, env=None, **options):
    """tests/clients/long_job.cc, started with the variables alone."""
    variables = flavour.variables(folder, **options) | {"STANDIN_CUPTI": flavour.standin() if gpu else None}
    with processes.started(flavour.program("long_job"), pace, env=variables | (env or {})) as process:
        job = Job(process, folder)
        job.reach(12)
        yield job


TWO_RANKS = (
    *("-m", "torch.distributed.run", "--nproc-per-node=2"),
    *("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"),
)
PRELUDE = """
import itertools, os, sys, time, torch
from torch import nn
rank = int(os.environ.get("RANK", 0))
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 1))
if "RANK" in os.environ:
    torch.distributed.init_process_group("gloo")
    model = nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), 0.01)
def train(batch=None):
    model(torch.randn(8, 16) if batch is None else batch).square().mean().backward()
    optimizer.step(); optimizer.zero_grad()
"""


def script(folder, source):
    (folder / "train.py").write_text(PRELUDE + textwrap.dedent(source))
    return folder / "train.py"


def line_of(source):
    with open(source["file"]) as file:
        return file.read().splitlines()[source["line"] - 1].strip()


@contextlib.contextmanager
def torch(folder, source, *flags, ranks=1, interpreter=None, env=None):
    """A script under `tracegraph run --torch`. It runs in `folder`."""
    command = [interpreter or pytorch.python(), *(TWO_RANKS if ranks == 2 else ()), script(folder, source)]
    variables = {"OMP_NUM_THREADS": 1, "GLOO_SOCKET_IFNAME": "lo"} | (env or {})
    words = [tool.COMMAND, "run", "--torch", *flags, "-o", folder / "run", "--", *command]
    with processes.started(*words, env=variables, cwd=folder) as process:
        try:
            processes.until(lambda: (folder / "run").exists())
            yield Job(process, folder / "run")
        finally:
            process.terminate()  # torchrun's workers are in sessions of their own.
            process.communicate(timeout=120)
