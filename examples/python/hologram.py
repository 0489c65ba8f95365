"""Fits a phase object, and the distance of the camera, to holograms in JAX."""

import jax
import jax.numpy as jnp

import gridwave as gw

#: In micrometres. The camera takes three pictures, at known steps from an unknown distance.
LIGHT = {"pixel": 2.0, "wavelength": 0.5}
STEPS = jnp.array([0.0, 60.0, 150.0])


def holograms(phase: jax.Array, distance: jax.Array) -> jax.Array:
    field = gw.imaging.propagate(jnp.exp(1j * phase), **LIGHT, distance=distance + STEPS)
    return field.real**2 + field.imag**2


y, x = jnp.mgrid[-32:32, -32:32]
cells = jnp.exp(-((x - 9) ** 2 + y**2) / 12) + 0.7 * jnp.exp(-((x + 7) ** 2 + (y - 8) ** 2) / 6)
measured = holograms(cells, jnp.array(100.0))


def fit(phase: jax.Array, distance: jax.Array) -> tuple[jax.Array, jax.Array]:
    gradient = jax.grad(lambda *guess: ((holograms(*guess) - measured) ** 2).sum(), (0, 1))

    def descend(guess: tuple[jax.Array, ...], _: None) -> tuple[tuple[jax.Array, ...], None]:
        slopes = gradient(*guess)
        return (guess[0] - 0.03 * slopes[0], guess[1] - 60 * slopes[1]), None

    (phase, distance), _ = jax.lax.scan(descend, (phase, distance), length=400)
    return phase, distance


phase, distance = jax.jit(fit)(jnp.zeros_like(cells), jnp.array(90.0))
print(f"The camera is {distance:.1f} um away, and the phase rises by {jnp.ptp(phase):.2f} rad.")
assert abs(distance - 100) < 1
