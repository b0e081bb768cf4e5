"""Names the parameters of the probed step, and judges how each is trained."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from .._nvtx import Client, real
from ._gradients import Gradients, Watched
from ._models import Models, dtype_name, walk
from ._stacks import variable_names
from ._training import Training
from ._turns import parameters_of
from ._values import local_part, norm


class Named(NamedTuple):
    root: str | None  # None for a tensor that only an optimizer has.
    key: str
    tensor: Any
    is_buffer: bool


def _family(watched: Watched) -> tuple[str | None, str]:
    """Without the expert's number, or where that is not known, without any."""
    key, found = re.subn(r"(?i)(expert[a-z_]*\.?)\d+", r"\1#", watched.key)
    return watched.root, key if found else re.sub(r"\d+", "#", key)


class Parameters:
    def __init__(self, client: Client, models: Models, training: Training) -> None:
        self._client = client
        self._training = training
        optimized = training.parameters()
        roots = models.in_use(set(optimized))
        self.named: dict[int, Named] = {}
        for label, root in roots:
            for key, tensor, is_buffer in models.tensors(root):
                self.named.setdefault(id(tensor), Named(label, key, tensor, is_buffer))
        loose = {identity: tensor for identity, tensor in optimized.items() if identity not in self.named}
        several = {id(root): label for label, root in roots} if len(roots) > 1 else {}
        variables = variable_names({*loose, *several}) if loose or several else {}
        self._models = {label: variables.get(identity) for identity, label in several.items()}
        taken: set[str] = set()
        for identity, tensor in loose.items():
            key = stem = variables.get(identity) or f"{dtype_name(tensor)}{list(tensor.shape)} in no model"
            if key in taken:
                key = f"{stem} #{len(taken) + 1}"
            taken.add(key)
            self.named[identity] = Named(None, key, tensor, False)

        # A module in evaluation mode that no optimizer has is meant to stay as it is.
        modules = [module for _, root in roots for _, module in walk(root) if module.training]
        training_mode = {id(each) for module in modules for each in module._parameters.values()}
        self.watched = [
            Watched(root, key, tensor, optimized=identity in optimized or not optimized)
            for identity, (root, key, tensor, _) in self.named.items()
            if tensor.requires_grad and tensor.is_leaf and local_part(tensor).numel() > 0
            if identity in optimized or identity in training_mode or not optimized
        ]
        used = {id(p) for each in training.optimizers if id(each) in training.stepped_last for p in parameters_of(each)}
        for watched in self.watched:
            state = watched.state() if id(watched.parameter) in used else None
            watched.leftover = state if state is not None and state[1] > 0 else None
        self._values = {id(each.parameter): norm(each.parameter) for each in self.watched if not each.optimized}

    def _untrained(self) -> list[Watched]:
        """An optimizer may work on copies, as with master weights, and the program may step some parameters itself."""
        left_out = [each for each in self.watched if not each.optimized and each.norm]
        unchanged = [each for each in left_out if norm(each.parameter) == self._values[id(each.parameter)]]
        loose = [each.parameter for each in self.watched if each.root is None and each.norm is not None]
        same_size = sum(each.numel() for each in loose) == sum(each.parameter.numel() for each in left_out)
        return [] if loose and (same_size or len(unchanged) < len(left_out)) else unchanged

    def report(self, gradients: Gradients) -> None:
        if not gradients.saw_backward:
            return
        turns = self._training.turns
        never = turns.never_had_gradient()
        any_stepped = any(each.has_turn for each in self.watched)
        untrained = self._untrained() if any_stepped else []
        dropped = [each for each in self.watched if each.root is None and each.norm is None and each.has_turn]
        faults = {id(each): "replaced" if dropped else "not_in_optimizer" for each in untrained}

        def had_gradient(watched: Watched) -> bool:
            return watched.has_turn and id(watched.parameter) not in never

        # One that has had no turn yet is idle too if others like it take turns.
        rotating = {
            _family(each)
            for each in self.watched
            if id(each.parameter) in turns.latecomers
            or (had_gradient(each) and each.norm is None)
            or (each.norm and "expert" in each.key.lower())
        }
        missing: dict[int, tuple[str | None, str]] = {}
        for each in self.watched:
            if not each.optimized and id(each) not in faults:
                continue
            if each.norm is None and (each.reached or (any_stepped and not each.has_turn)):
                continue  # Its gradient could not be read, or its optimizer has no turn in this step.
            if untrained and each.root is None and each.norm is None:
                continue  # The fault names the parameters that have replaced it.
            if each.norm is None:
                missing[id(each.parameter)] = each.root, each.key
            uncleared = each.has_turn and each.leftover is not None and each.added_to_leftover
            self._client.send(
                "gradient",
                root=each.root,
                key=each.key,
                model=self._models.get(each.root or ""),
                norm=real(None if each.norm is None else each.norm / (each.scale or 1)),
                loss_scale=real(each.scale),
                idle=not each.norm and _family(each) in rotating,
                fault=faults.get(id(each), "never_cleared" if uncleared else None),
            )
        for key, value in gradients.unread_inputs().items():
            self._client.send("gradient", key=key, norm=real(value), input=True)
        client = self._client

        def had_a_turn(identity: int) -> None:
            if identity in missing:
                client.send("trained", root=missing[identity][0], key=missing[identity][1])

        turns.on_first_gradient = had_a_turn
