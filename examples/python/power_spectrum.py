"""The power spectrum of particles on a mesh, and its derivative in their displacement, in JAX."""

import jax
import jax.numpy as jnp

import gridwave as gw

CELLS, WAVE = 32, 3
lattice = (jnp.mgrid[:CELLS, :CELLS, :CELLS].reshape(3, -1) + 0.5) / CELLS
whole = jnp.fft.fftfreq(CELLS, 1 / CELLS)
modes = jnp.stack(jnp.meshgrid(whole, whole, jnp.arange(CELLS // 2 + 1), indexing="ij"))
shells = jnp.round(jnp.linalg.norm(modes, axis=0)).astype(int).ravel()
bins = gw.scatter.Plan(shells, CELLS // 2, out_of_range="drop")


def power(amplitude: jax.Array) -> jax.Array:
    """Of a lattice that one wave displaces, summed over each shell of half the spectrum."""
    positions = lattice.at[2].add(amplitude * jnp.sin(2 * jnp.pi * WAVE * lattice[2]))
    density = gw.scatter.deposit(positions, 1.0, CELLS, window="pcs", periodic=True)
    spectrum = gw.fft.rfftn(density - 1, norm="forward")
    # Dividing by the window's transform undoes its smoothing.
    spectrum = spectrum / jnp.sinc(modes / CELLS).prod(0) ** 4
    return bins.add((spectrum.real**2 + spectrum.imag**2).ravel())


amplitude = jnp.array(1e-3)
found, slope = jax.jit(lambda a: jax.jvp(power, (a,), (jnp.ones_like(a),)))(amplitude)
linear = (jnp.pi * WAVE * amplitude) ** 2
print(f"Shell {found.argmax()} holds {found[WAVE] / linear:.3f} of the power of linear theory.")
assert abs(found[WAVE] / linear - 1) < 0.01 and abs(slope[WAVE] * amplitude / linear - 2) < 0.02
