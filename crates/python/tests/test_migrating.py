"""The signs and scales that the docs give for other NUFFT libraries."""

import doctest
import math

import numpy as np
import pytest
import torch

import gridwave as gw
from conftest import places
from support import angles, assert_close, noise

foreign = places("numpy", "torch-cpu", "torch-cuda", "cupy")

SHAPE = (12, 10)
OMEGA, IMAGE, SAMPLES = angles(2, 40), noise(SHAPE, "complex128"), noise(40, "complex128")
MAPS = noise((3, *SHAPE), "complex128", 1)


@pytest.mark.filterwarnings("ignore")
def test_torchkbnufft(with_torchscript):
    torchkbnufft = pytest.importorskip("torchkbnufft")
    omega, image, samples, maps = map(torch.from_numpy, (OMEGA, IMAGE, SAMPLES, MAPS))
    there, back = (
        kind(SHAPE, dtype=image.dtype)
        for kind in (torchkbnufft.KbNufft, torchkbnufft.KbNufftAdjoint)
    )
    assert_close(there(image[None, None], omega)[0, 0], gw.nufft.type2(OMEGA, IMAGE), 1e-2)
    assert_close(
        back(samples[None, None], omega)[0, 0], gw.nufft.type1(OMEGA, SAMPLES, SHAPE), 1e-2
    )
    sense = gw.imaging.mri.Sense(gw.imaging.mri.Trajectory(OMEGA / math.tau, SHAPE), MAPS)
    scaled = there(image[None, None], omega, smaps=maps[None], norm="ortho")[0]
    assert_close(scaled, sense.forward(IMAGE) / math.sqrt(4 * IMAGE.size), 1e-2)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore")
def test_sigpy():
    sigpy = pytest.importorskip("sigpy")
    coord, scale = OMEGA.T * SHAPE / math.tau, math.sqrt(IMAGE.size)
    assert_close(
        sigpy.nufft(IMAGE, coord), gw.nufft.type2(coord.T, IMAGE, period=SHAPE) / scale, 2e-2
    )
    found = gw.nufft.type1(coord.T, SAMPLES, SHAPE, period=SHAPE) / scale
    assert_close(sigpy.nufft_adjoint(SAMPLES, coord, SHAPE), found, 2e-2)


def test_jax_finufft():
    finufft = pytest.importorskip("jax_finufft")
    assert_close(
        finufft.nufft1(SHAPE, SAMPLES, *OMEGA), gw.nufft.type1(OMEGA, SAMPLES, SHAPE), 1e-5
    )
    assert_close(finufft.nufft2(IMAGE, *OMEGA), gw.nufft.type2(OMEGA, IMAGE), 1e-5)
    assert_close(
        finufft.nufft3(SAMPLES, *OMEGA, *OMEGA),
        gw.nufft.type3(OMEGA, SAMPLES, OMEGA, sign=-1),
        1e-5,
    )


@pytest.fixture
def operators(with_torchscript):
    mrinufft = pytest.importorskip("mrinufft")
    pytest.importorskip("gridwave.compat.mrinufft")

    def make(**options):
        kinds = map(mrinufft.get_operator, ("gridwave", "finufft"))
        return [kind(OMEGA.T, SHAPE, n_coils=3, n_batchs=2, **options) for kind in kinds]

    return make


@pytest.mark.parametrize("maps", [None, MAPS])
def test_the_backend_of_mri_nufft_is_like_its_own(operators, maps, foreign):
    ours, theirs = operators(smaps=maps, density=1 + abs(noise(40)))
    images, samples = (
        noise(ours.img_full_shape, "complex128"),
        noise(ours.ksp_full_shape, "complex128"),
    )
    for _ in range(2):
        assert_close(foreign.get(ours.op(foreign.put(images))), theirs.op(images), 1e-5)
        assert_close(foreign.get(ours.adj_op(foreign.put(samples))), theirs.adj_op(samples), 1e-5)
        for operator in (ours, theirs):
            operator.samples, operator.density = OMEGA.T[::-1].copy(), None
            operator.smaps = maps if maps is None else 2 * maps


def test_mri_nufft_divides_by_the_root_of_the_doubled_grid(operators):
    ours, _ = operators()
    images = np.broadcast_to(IMAGE, ours.img_full_shape)
    assert_close(
        ours.op(images)[0, 0], gw.nufft.type2(OMEGA, IMAGE) / math.sqrt(4 * IMAGE.size), 1e-5
    )


def test_the_examples_of_that_backend_run(operators):
    results = doctest.testmod(gw.compat.mrinufft, extraglobs={"np": np})
    assert results.attempted and not results.failed
