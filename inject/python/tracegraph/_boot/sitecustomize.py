"""`tracegraph run --torch` puts this folder first on PYTHONPATH. It hooks PyTorch once the program has imported it, and
then runs the `sitecustomize` that it has displaced."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
import types

_HERE = os.path.dirname(os.path.abspath(__file__))


def _attach() -> None:
    try:
        import tracegraph.torch

        tracegraph.torch.attach(module=os.environ.get("TRACEGRAPH_MODULE") or None)
    except Exception as error:
        print(f"tracegraph: cannot hook this PyTorch: {error!r}", file=sys.stderr)


class _AfterTorch:
    """A finder that leaves the finding to the others."""

    def find_spec(
        self, name: str, path: object = None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name != "torch":
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, None, target) for finder in others)), None)
        loader = spec.loader if spec else None
        if not isinstance(loader, importlib.machinery.SourceFileLoader):
            return spec
        execute = loader.exec_module

        # A spec may be asked for and never loaded, so this finder stays until one is.
        def execute_and_attach(module: types.ModuleType) -> None:
            execute(module)
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
            _attach()

        vars(loader)["exec_module"] = execute_and_attach
        return spec


def _run_displaced() -> None:
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec is not None and spec.loader is not None:
        sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
sys.path.append(os.path.dirname(os.path.dirname(_HERE)))
if "torch" in sys.modules:
    _attach()
else:
    sys.meta_path.insert(0, _AfterTorch())
_run_displaced()
