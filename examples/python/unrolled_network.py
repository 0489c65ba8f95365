"""Trains an unrolled MRI network, in which a denoiser takes turns with conjugate gradients."""

import math

import torch

from gridwave.imaging import mri

PIXELS, COILS, SPOKES, BLOCKS = 48, 4, 12, 3
device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

line = torch.linspace(-1, 1, PIXELS, device=device)
y, x = torch.meshgrid(line, line, indexing="ij")
sides = torch.arange(COILS, device=device)[:, None, None] * math.tau / COILS
maps = torch.exp(1j * sides - ((y - sides.sin()) ** 2 + (x - sides.cos()) ** 2) / 2)
angles = torch.arange(SPOKES, device=device)[:, None] * math.pi / SPOKES
k = torch.stack([line * angles.cos(), line * angles.sin()]).reshape(2, -1) / 2

trajectory = mri.Trajectory(k, (PIXELS, PIXELS))
sense = mri.Sense(trajectory, maps, weights=trajectory.density_weights(), toeplitz=True)
denoiser = torch.nn.Sequential(
    torch.nn.Conv2d(2, 8, 3, padding=1), torch.nn.ReLU(), torch.nn.Conv2d(8, 2, 3, padding=1)
).to(device)
trust = torch.nn.Parameter(torch.tensor(0.5, device=device))


def reconstruct(samples: torch.Tensor) -> torch.Tensor:
    image = back = sense.adjoint(samples)
    for _ in range(BLOCKS):
        real, imaginary = denoiser(torch.stack([image.real, image.imag]))
        prior = image + torch.complex(real, imaginary)
        image = mri.conjugate_gradients(sense.normal, back + trust * prior, tikhonov=trust)
    return image


truth = (x**2 + y**2 < 0.6).to(torch.complex64) - 0.5 * ((x - 0.2).abs() + y.abs() < 0.3)
samples = sense.forward(truth)
optimiser, losses = torch.optim.Adam([trust, *denoiser.parameters()], 5e-3), []
for _ in range(40):
    optimiser.zero_grad()
    loss = (reconstruct(samples) - truth).abs().square().mean()
    loss.backward()
    optimiser.step()
    losses.append(loss.item())

print(f"The error fell from {losses[0]:.4f} to {losses[-1]:.4f}.")
assert losses[-1] < losses[0] / 2
