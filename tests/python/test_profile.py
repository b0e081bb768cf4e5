"""`tracegraph.profile()`, in processes that were started without us."""

import json
import sys
import textwrap

from support import pytorch, tool


def printed(folder, source, python=sys.executable):
    (folder / "main.py").write_text("import json, os, time, tracegraph\n" + textwrap.dedent(source))
    result = tool.execute([python, "main.py"], env={"PYTHONPATH": pytorch.PACKAGE}, cwd=folder, timeout=300)
    assert not tool.dumps(folder) and "tracegraph:" not in result.stderr
    return json.loads(result.stdout)


def test_each_block_has_its_own_ranges_and_lines(tmp_path):
    source = """
        import nvtx, subprocess, sys
        before, found = dict(os.environ), []
        child = "import nvtx\\nfor _ in range(9): nvtx.push_range('step'); nvtx.pop_range()"
        def nap(): time.sleep(0.1)
        for name in ("first", "second"):
            with tracegraph.profile() as p:
                with nvtx.annotate(name): nap()
                subprocess.run([sys.executable, "-c", child])
            with nvtx.annotate("between"): pass
            paths = [row["path"] for row in p.query("spans").rows]
            found.append([paths, p.query("sources", select=name).rows[0]["function"]])
        inherited = subprocess.run(["env"], capture_output=True, text=True).stdout
        print(json.dumps([found, dict(os.environ) == before, "INJECTION" in inherited]))
    """
    assert printed(tmp_path, source) == [[[["first"], "nap"], [["second"], "nap"]], True, False]


def test_an_exception_passes_and_misuse_has_a_code(tmp_path):
    source = """
        codes = []
        try:
            with tracegraph.profile("kept") as p:
                for misuse in (p.summary, tracegraph.profile().__enter__):
                    try: misuse()
                    except tracegraph.Error as error: codes.append(error.code)
                with tracegraph.span("work"): raise KeyError
        except KeyError:
            print(json.dumps([codes, p.summary()["totals"]["spans"]]))
    """
    assert printed(tmp_path, source) == [["usage", "capture_in_use"], 1]
    assert tool.summary(tmp_path / "kept")["health"]["valid"]


def test_bad_arguments_fail_before_the_block_and_a_child_leaves_the_trace_alone(tmp_path):
    source = """
        import subprocess, sys
        from tracegraph._analyzer import command
        codes = []
        loop = "import nvtx\\nfor _ in range(9): nvtx.push_range('step'); nvtx.pop_range()"
        with tracegraph.profile() as p:
            words = [command(), "run", "-o", "in", "--", sys.executable, "-c", loop]
            inner = subprocess.run(words, capture_output=True)
        for make in (lambda: tracegraph.profile("main.py"), lambda: tracegraph.profile(stepp=1), lambda: p):
            try:
                with make(): codes.append("ran")
            except tracegraph.Error as error: codes.append(error.code)
        if os.fork() == 0: sys.exit()
        os.wait()
        print(json.dumps([codes, inner.returncode, p.summary()["health"]["valid"]]))
    """
    assert printed(tmp_path, source) == [["cannot_write", "usage", "usage"], 0, True]


def test_a_block_ends_before_its_models_are_described(tmp_path):
    source = """
        import torch
        from tracegraph.torch._models import Models
        describe = Models.describe
        Models.describe = lambda *arguments: (time.sleep(2), describe(*arguments))
        model = torch.nn.Linear(8, 8)
        began = time.monotonic_ns()
        with tracegraph.profile() as p:
            model(torch.ones(8))
            inside = time.monotonic_ns() - began
        print(json.dumps([p.summary()["totals"]["wall_ns"] - inside, len(p.query("parameters").rows)]))
    """
    extra_ns, parameters = printed(tmp_path, source, pytorch.python())
    assert extra_ns < 2e9 - 5e8 and parameters == 2


def test_pytorch_gets_module_spans_and_keeps_no_hook(tmp_path):
    source = """
        import torch
        model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU())
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 10)
        def train():
            for _ in range(4):
                model(torch.ones(2, 8)).sum().backward(); optimizer.step()
        hooked = lambda: (torch.nn.Module._call_impl, torch.autograd.backward, torch.compile, type(optimizer).step)
        before = hooked()
        with tracegraph.profile() as p: train()
        counts = {row["path"]: row["count"] for row in p.query("spans").rows}
        with torch.profiler.profile() as theirs: train()
        twice = [tracegraph.open(theirs, whole=True).query("spans").rows for _ in "ab"]
        operators = [sum(row["count"] for row in rows if row["name"] == "aten::addmm") for rows in twice]
        print(json.dumps([counts, hooked() == before, operators]))
    """
    counts, unhooked, operators = printed(tmp_path, source, pytorch.python())
    assert [counts[path] for path in ("forward/Sequential/0", "backward", "optimizer")] == [4, 4, 4]
    assert unhooked and operators == [4, 4]
