"""Learns where to sample k-space, so that the adjoint alone recovers smooth images."""

import torch

import gridwave as gw

PIXELS, SAMPLES = 24, 150
device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

images = gw.fft.filter(
    torch.randn(16, PIXELS, PIXELS, device=device),
    lambda spectrum, at: spectrum * gw.exp(-60 * (at.frequency(1) ** 2 + at.frequency(2) ** 2)),
    axes=(1, 2),
)
points = torch.nn.Parameter(torch.randn(2, SAMPLES, device=device))
weights = torch.nn.Parameter(torch.full((SAMPLES,), 0.3, device=device))
# The plan follows the points as the optimiser moves them.
plan = gw.nufft.Plan(points, (PIXELS, PIXELS))

optimiser, losses = torch.optim.Adam([points, weights], 0.02), []
for _ in range(100):
    optimiser.zero_grad()
    recovered = plan.type1(plan.type2(images) * weights) / PIXELS**2
    loss = (recovered - images).abs().square().sum() / images.square().sum()
    loss.backward()
    optimiser.step()
    losses.append(loss.item())

print(f"The error fell from {losses[0]:.3f} to {losses[-1]:.3f}.")
assert losses[-1] < losses[0] / 4
