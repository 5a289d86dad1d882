"""A hand-written JAX loop, whose lines have no stamp and no step time."""

import jax
import jax.numpy as jnp
import truth

STEPS = 220
inputs = jax.random.normal(jax.random.key(0), (32, 16))


@jax.jit
def train_step(weights):
    loss, gradient = jax.value_and_grad(lambda w: jnp.mean((inputs @ w - inputs.sum(1)) ** 2))(weights)
    return weights - 0.005 * gradient, loss


weights = jnp.zeros(16)
for step in range(1, STEPS + 1):
    weights, loss = train_step(weights)
    truth.pad_step(0.1)
    truth.note(step=step, total_steps=STEPS, loss=float(loss))
    print(f"step {step}/{STEPS} loss {loss:.4f}")
