"""Trains a small model with JAX, and prints a checksum of its weights."""

import hashlib
import json
from typing import Any

import jax
import jax.numpy as jnp
import tracegraph


def loss(weights: Any, batch: Any) -> Any:
    return jnp.mean(jnp.tanh(batch @ weights) ** 2)


def main() -> None:
    train_step = jax.jit(lambda weights, batch: weights - 0.1 * jax.grad(loss)(weights, batch))
    weights = jax.random.normal(jax.random.key(0), (1024, 1024)) / 32
    batch = jax.random.normal(jax.random.key(1), (512, 1024))
    for _ in range(20):
        with tracegraph.span("step"):
            weights = train_step(weights, batch)
    checksum = hashlib.sha256(jax.device_get(weights).tobytes()).hexdigest()
    print(json.dumps({"checksum": checksum, "on_gpu": jax.default_backend() == "gpu"}))


if __name__ == "__main__":
    main()
