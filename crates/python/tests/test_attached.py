"""Masks, derivatives and units are honoured or refused, and never dropped."""

import jax
import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

import gridwave as gw
from support import angles, assert_close, assert_same

FLAGGED = np.ma.array([1.0, np.nan, 3.0, 4.0], mask=[0, 1, 0, 0])
GROUPS = [0, 0, 1, 1]
FIELD = np.ones((4, 4), complex)


class Variable:
    """As of a netCDF file, which has no mask until it is read."""

    def __array__(self, dtype=None, copy=None):
        return FLAGGED


#: Each takes one real number.
NUMBER_TAKERS = [
    lambda x: gw.imaging.propagate(FIELD, pixel=x, wavelength=0.5, distance=0.1),
    lambda x: gw.nufft.type1(angles(1, 4), np.ones(4), 4, period=x),
    lambda x: gw.scatter.deposit(angles(1, 4), 1.0, 4, extent=[(0, x)]),
    lambda x: gw.imaging.mri.conjugate_gradients(lambda y: y, FIELD, tolerance=x),
    lambda x: gw.fft.fftfreq(4, x),
    lambda x: gw.full(2, x),
    lambda x: gw.fft.fft([x, x]),
    lambda x: gw.ones(2) * [x, x],
    lambda x: gw.Array(x),
]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("add", [1.0, 7]), ("mean", [1, 3.5]), ("min", [1.0, 3]), ("assign", [1.0, 4])],
)
def test_a_scatter_leaves_masked_values_out(name, expected):
    assert_same(getattr(gw.scatter, name)(GROUPS, FLAGGED, 2), np.array(expected))
    assert_same(getattr(gw.scatter.Plan(GROUPS, 2), name)(FLAGGED), np.array(expected))


def test_a_scatter_takes_masks_on_any_axis_and_on_its_index():
    rows = np.ma.stack([FLAGGED, FLAGGED[::-1]], 1)
    assert_same(gw.scatter.mean(GROUPS, rows, 2, axis=0), np.array([[1, 3.5], [3.5, 1]]))
    index = np.ma.array([0, -99, 3, 1], mask=[0, 1, 0, 0])
    bins = gw.scatter.add(index, [1.0, 2, 4, 8], into=np.ones(2), out_of_range="wrap")
    assert_same(bins, np.array([2.0, 13]))
    assert_same(gw.scatter.bincount(index, 4), np.array([1, 1, 0, 1]))
    with pytest.raises(ValueError, match="3"):
        gw.scatter.add(index, FLAGGED, 2)


def test_a_masked_term_adds_nothing_to_a_sum_over_points():
    points, view = angles(3, 4) / 7 + 0.5, gw.imaging.sph.View.of_box(1.0)
    for total in [
        lambda values: gw.nufft.type1(points, values, 4),
        lambda values: gw.nufft.type3(points, values, points),
        gw.nufft.Plan(points, 4).type1,
        lambda values: gw.scatter.deposit(points, values, 4),
        lambda values: gw.imaging.sph.projection(points, values, 8, view, radius=0.3),
    ]:
        assert_close(total(FLAGGED), total(FLAGGED.filled(0)))


@pytest.mark.parametrize(
    "masked",
    [FLAGGED, [FLAGGED], [1.0, np.ma.masked], Variable()],
)
def test_elsewhere_a_mask_is_refused(masked):
    for call in [gw.fft.fft, gw.asarray, gw.sqrt, gw.ones(()).__mul__]:
        with pytest.raises(TypeError, match="masked entries"):
            call(masked)


def test_the_masks_of_astropy_count_too():
    masked, nddata = map(pytest.importorskip, ["astropy.utils.masked", "astropy.nddata"])
    values = masked.Masked(FLAGGED.data, FLAGGED.mask)
    assert_same(gw.scatter.add(GROUPS, values, 2), np.array([1.0, 7]))
    for given in (values, nddata.CCDData(np.ones(4), unit="adu", mask=FLAGGED.mask)):
        with pytest.raises(TypeError, match="masked entries"):
            gw.fft.fft(given)


def test_a_mask_that_hides_nothing_is_no_obstacle():
    assert_close(gw.fft.fft(np.ma.array([1.0, 2], mask=False)), [3, -1])
    with pytest.raises(TypeError, match="masked entries"):
        gw.fft.filter(np.ones(4), 1, out=FLAGGED)


@pytest.mark.parametrize("call", NUMBER_TAKERS)
def test_a_number_with_a_derivative_is_refused(call):
    number = torch.tensor(5.0, dtype=torch.float64)
    with pytest.raises(TypeError, match="requires a gradient"):
        call(torch.nn.Parameter(number))
    with forward_ad.dual_level(), pytest.raises(TypeError, match="forward derivative"):
        call(forward_ad.make_dual(number, number))
    with pytest.raises(TypeError, match="gradient"):
        torch.func.grad(lambda x: call(x) and x)(number)
    with pytest.raises(TypeError, match="forward derivative"):
        torch.func.jvp(call, (number,), (number,))
    with pytest.raises(TypeError, match="JAX is tracing"):
        jax.grad(call)(5.0)
    with torch.no_grad():
        assert call(torch.nn.Parameter(number)) is not None


def test_a_forward_derivative_of_an_array_is_refused_even_without_gradients(torch_place):
    x = torch_place.put(np.ones(4, complex))
    with forward_ad.dual_level(), torch.no_grad():
        dual = forward_ad.make_dual(x, x)
        for call in (lambda: gw.exp(dual), lambda: gw.compat.finufft.nufft1d2(x.real, x, out=dual)):
            with pytest.raises(TypeError, match="forward derivative"):
                call()


@pytest.mark.filterwarnings("ignore")
def test_a_tensor_that_is_more_than_its_memory_is_refused():
    with pytest.raises(TypeError, match="MaskedTensor"):
        gw.fft.fft(torch.masked.masked_tensor(torch.ones(2), torch.tensor([True, False])))


@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this PyTorch has no tracer")
@pytest.mark.filterwarnings("ignore")
def test_a_tracer_does_not_take_a_result_for_a_constant():
    with pytest.raises(TypeError, match="constant"):
        torch.jit.trace(gw.fft.fft, torch.ones(2))


@pytest.mark.parametrize("library", ["unyt", "astropy.units"])
def test_lengths_in_different_units_are_refused(library):
    units = pytest.importorskip(library)
    points, view = np.full((3, 1), 0.5) * units.Mpc, gw.imaging.sph.View.of_box(1.0)
    near, far = np.array([200.0]) * units.kpc, np.array([0.2]) * units.Mpc
    assert gw.imaging.sph.projection(points, 1.0, 8, view, radius=far).mean() == pytest.approx(
        1, 1e-4
    )
    for call in [
        lambda: gw.imaging.sph.projection(points, 1.0, 8, view, radius=near),
        lambda: gw.scatter.deposit(tuple(points), 1.0, 8, radius=near),
        lambda: gw.imaging.propagate(FIELD, pixel=far[0], wavelength=near[0], distance=far[0]),
    ]:
        with pytest.raises(ValueError, match="Mpc and in kpc"):
            call()
