from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gridwave as gw
from support import angles, assert_close, assert_same, direct_sum, direct_type1, direct_type2, noise

MODES = [(13,), (8, 5), (4, 3, 6)]
#: The promise is about the error's mean over many outputs, and these tests have few.
SINGLE = 1e-5


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("modes", MODES)
def test_every_type_matches_the_direct_sum(modes, sign):
    points, frequencies = angles(len(modes), 50), 4 * angles(len(modes), 30, seed=2)
    values, coefficients = noise((2, 3, 50), complex), noise((2, *modes), complex)
    options = {"sign": sign, "tolerance": 1e-11}
    for form in (points, tuple(points), list(points), points.tolist()):
        found = gw.nufft.type1(form, values, modes, **options)
        assert_close(found, direct_type1(points, values, modes, sign), 3e-11)
        found = gw.nufft.type2(form, coefficients, **options)
        assert_close(found, direct_type2(points, coefficients, sign), 3e-11)
        found = gw.nufft.type3(form, values, frequencies, **options)
        assert_close(found, direct_sum(points, values, frequencies, sign), 3e-11)


def test_results_are_of_the_same_kind_on_the_same_device(place):
    points, values = angles(2, 50, "float32"), noise((3, 50), "complex64")
    given = place.put(points)
    modes = gw.nufft.type1(given, place.put(values), (8, 6))
    assert place.get(modes).dtype == np.complex64
    assert_close(place.get(modes), direct_type1(points, values, (8, 6)), SINGLE)
    back = gw.nufft.Plan(place.put(tuple(points)), (8, 6)).type2(modes)
    assert_close(place.get(back), direct_type2(points, place.get(modes)), SINGLE)
    far = gw.nufft.type3(given, place.put(values), given)
    assert_close(place.get(far), direct_sum(points, values, points, 1), SINGLE)


def test_one_shot_calls_see_points_that_changed_in_place(writable):
    values = noise(50, "complex64")
    given, data = writable.put(angles(2, 50, "float32")), writable.put(values)
    for seed in range(3):
        points = angles(2, 50, "float32", seed)
        given[...] = writable.put(points)
        modes = gw.nufft.type1(given, data, (8, 6))
        assert_close(writable.get(modes), direct_type1(points, values, (8, 6)), SINGLE)
        back = writable.get(gw.nufft.type2(given, modes))
        assert_close(back, direct_type2(points, writable.get(modes)), SINGLE)
        far = writable.get(gw.nufft.type3(given, data, given))
        assert_close(far, direct_sum(points, values, points, 1), SINGLE)


def test_plans_keep_their_points_for_both_precisions():
    points, values = angles(2, 50), noise(50, complex)
    given = points.copy()
    plan, far = gw.nufft.Plan(given, (8, 6)), gw.nufft.Type3Plan(given, given)
    given[...] = np.nan
    for dtype in (np.complex128, np.complex64):
        found = plan.type1(values.astype(dtype))
        assert found.dtype == dtype
        assert_close(found, direct_type1(points, values, (8, 6)), SINGLE)
        assert_close(far.type3(values.astype(dtype)), direct_sum(points, values, points, 1), SINGLE)


def test_a_plan_reports_its_modes_device_and_reach():
    plan = gw.nufft.Plan(angles(2, 50, "float32"), 8, tolerance=2e-7)
    assert (plan.modes, plan.device) == ((8, 8), "cpu")
    assert plan.tolerance == pytest.approx(3e-6)
    assert gw.nufft.Plan(angles(2, 50, "float32"), 8, tolerance=1e-9).tolerance == 1e-9


def test_the_transposed_type_3_is_the_adjoint():
    points, frequencies, values = angles(2, 50), angles(2, 9, seed=2), noise(9, complex)
    plan = gw.nufft.Type3Plan(points, frequencies, tolerance=1e-11)
    back = plan.transposed().type3(values, sign=-1)
    assert_close(back, direct_sum(frequencies, values, points, -1), 3e-11)
    twice = plan.transposed().transposed().type3(back)
    assert_close(twice, direct_sum(points, back, frequencies, +1), 3e-11)


def test_gridding_completes_to_a_type_1():
    points, values = angles(1, 50), noise(50, complex)
    plan = gw.nufft.GriddingPlan(points, 64, tolerance=1e-9, mode_order="fft")
    grid, modes = plan.spread(values), np.arange(-8, 8)
    found = np.fft.fft(grid)[modes] / [plan.kernel_spectrum(mode / 64) for mode in modes]
    assert_close(found, direct_type1(points, values, (16,), -1), 3e-9)
    assert_close(np.vdot(grid, grid), np.vdot(plan.interpolate(grid), values), 1e-12)
    single = gw.nufft.GriddingPlan([0.1], 64)
    assert np.count_nonzero(single.spread([1])) == single.kernel_width


@pytest.mark.parametrize("dtype", ["int32", "uint8", "float32", "float64"])
def test_integers_and_real_values_are_transformed(dtype):
    points, values = np.arange(10).reshape(2, 5), np.arange(5).astype(dtype)
    found = gw.nufft.type1(points, values, (4, 3))
    assert found.dtype == (np.complex64 if dtype == "float32" else np.complex128)
    assert_close(found, direct_type1(points, values, (4, 3)), SINGLE)


def test_lists_take_the_device_and_precision_of_the_points(backend):
    points = angles(1, 3, "float32")
    found = backend.get(gw.nufft.type1(backend.put(points), [1, 2j, 3], 13))
    assert found.dtype == np.complex64
    assert_close(found, direct_type1(points, np.array([1, 2j, 3]), (13,)), SINGLE)


def test_each_item_may_have_its_own_points():
    points, values = angles(2, 150).reshape(2, 3, 1, 50), noise((3, 4, 50), complex)
    expected = [direct_type1(points[:, n, 0], values[n], (8, 6)) for n in range(3)]
    assert_close(gw.nufft.type1(tuple(points), values, (8, 6)), expected, SINGLE)


def test_the_period_and_the_mode_order_apply():
    points, values = angles(2, 50), noise(50, complex)
    scaled = points * [[1 / (2 * np.pi)], [5 / (2 * np.pi)]]
    found = gw.nufft.type1(scaled, values, (8, 5), period=(1, 5), mode_order="fft")
    assert_close(found, np.fft.ifftshift(direct_type1(points, values, (8, 5))), SINGLE)


@pytest.mark.parametrize("modes", [(7,), (6, 8), (4, 3, 5)])
def test_real_values_have_half_of_the_modes(modes):
    points, values = angles(len(modes), 50), noise((2, 50))
    last = modes[-1]
    wider = direct_type1(points, values, (*modes[:-1], last | 1))
    half = gw.nufft.type1(points, values, modes, half=True)
    assert_close(half, wider[..., last // 2 :], SINGLE)

    wider[..., : last // 2] = 0
    wider[..., last // 2 + 1 : last] *= 2
    back = gw.nufft.type2(points, half, half=True, modes=modes)
    assert_close(back, direct_type2(points, wider).real, SINGLE)
    assert_close(gw.nufft.Plan(points, modes, half=True).type2(half), back, SINGLE)
    if last % 2 == 0:
        assert_close(gw.nufft.type2(points, half, half=True), back)


def test_no_points_give_zeros_or_nothing():
    assert_same(gw.nufft.type1(([],), [], 4), np.zeros(4, complex))
    assert gw.nufft.type2(np.zeros((2, 0)), np.ones((3, 4, 4))).shape == (3, 0)


def test_out_is_filled_and_returned(writable):
    points, values = angles(2, 50, "float32"), noise((3, 50), "complex64")
    out = writable.put(np.full((3, 8, 6), np.nan, "complex64"))
    assert gw.nufft.Plan(writable.put(points), (8, 6)).type1(writable.put(values), out=out) is out
    assert_close(writable.get(out), direct_type1(points, values, (8, 6)), SINGLE)


def test_threads_share_a_plan():
    plan = gw.nufft.Plan(angles(2, 5000), (64, 64), deterministic=True)
    inputs = [noise(5000, complex, seed) for seed in range(16)]
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(plan.type1, inputs))
    assert_same(np.stack(results), np.stack([plan.type1(values) for values in inputs]))


def test_mixed_devices_are_refused_naming_both(gpu):
    points, values = angles(1, 50, "float32"), noise(50, "complex64")
    both = f"(?=.*cpu)(?=.*{gpu.kind}:0)"
    with pytest.raises(gw.DeviceMismatchError, match=both):
        gw.nufft.type1(points, gpu.put(values), 13)
    with pytest.raises(gw.DeviceMismatchError, match=both):
        gw.nufft.Plan(gpu.put(points), 13).type1(values)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x, c: gw.nufft.type1(x.T, c, (8, 6)), ValueError, r"points\.T"),
        (lambda x, c: gw.nufft.type1(x.T.tolist(), c, 8), ValueError, r"points\.T"),
        (lambda x, c: gw.nufft.type2(x.T, np.ones((8, 6))), ValueError, r"points\.T"),
        (lambda x, c: gw.nufft.type3(x, c, x.T), ValueError, r"frequencies\.T"),
        (lambda x, c: gw.nufft.type1(x[:, None], c, (8, 6)), ValueError, "tuple"),
        (lambda x, c: gw.nufft.type1(tuple(x), c, (8, 6, 4)), ValueError, r"\(3, M\)"),
        (lambda x, c: gw.nufft.type1((1.0, 2.0), c, (8, 6)), ValueError, r"\(2, M\)"),
        (lambda x, c: gw.nufft.type1((x[0], 2.0), c, (8, 6)), ValueError, "shape"),
        (lambda x, c: gw.nufft.type2(x, np.ones(8)), ValueError, "2 coordinates"),
        (lambda x, c: gw.nufft.type1(x, c[1:], 8), ValueError, "49"),
        (lambda x, c: gw.nufft.type1(x + 0j, c, 8), TypeError, "complex128"),
        (lambda x, c: gw.nufft.type1(x, c, (8, -6)), ValueError, "modes is -6"),
        (lambda x, c: gw.nufft.type1(x, c, (8, 6.5)), TypeError, "modes is 6.5"),
        (lambda x, c: gw.nufft.type1(x, c, 8, sign=0), ValueError, "sign is 0"),
        (lambda x, c: gw.nufft.type1(x, c, 8, tolerance=-1), ValueError, "tolerance"),
        (lambda x, c: gw.nufft.type1(x, c, 8, mode_order="odd"), ValueError, "centred"),
        (lambda x, c: gw.nufft.type1(x, c.astype("F"), 8, tolerance=1e-9), ValueError, "3e-6"),
        (lambda x, c: gw.nufft.type1(x, c, 8, half=True), TypeError, "real values"),
        (lambda x, c: gw.nufft.type1(x, c.real, 8, half=True, store=abs), TypeError, "callbacks"),
        (lambda x, c: gw.nufft.type2(x, np.ones((8, 1)), half=True), ValueError, "modes"),
        (lambda x, c: gw.nufft.type2(x, np.ones((8, 8)), half=True, modes=8), ValueError, "5"),
        (lambda x, c: gw.nufft.type2(x, np.ones((8, 8)), modes=6), ValueError, "6"),
        (lambda x, c: gw.nufft.type1(np.where(x > 3, np.nan, x), c, 8), ValueError, "NaN"),
    ],
)
def test_bad_arguments_are_explained(call, error, words):
    with pytest.raises(error, match=words):
        call(angles(2, 50), noise(50, complex))


def test_callbacks_see_the_values_and_the_modes(backend):
    points, counts, weights = (
        angles(2, 30, "float32"),
        np.arange(60).reshape(2, 30).astype("uint16"),
        noise(30, "float32"),
    )
    own = backend.put(weights)
    ends = {
        "load": lambda count, at: count.astype("float32") * own,
        "store": lambda value, at: abs(value) * at.frequency(-1),
    }
    expected = abs(direct_type1(points, counts * weights, (4, 5))) * (np.arange(5) - 2) / 5
    found = gw.nufft.type1(backend.put(points), backend.put(counts), (4, 5), **ends)
    assert_close(backend.get(found), expected, 1e-5)
    plan = gw.nufft.Plan(backend.put(points[:, :9]), (4, 5))
    plan.set_points(backend.put(points))
    assert plan.type1(backend.put(counts), out=found, **ends) is found
    assert_close(backend.get(found), expected, 1e-5)


def test_points_that_are_refused_leave_a_plan_as_it_was():
    plan = gw.nufft.Plan(angles(1, 5), 4)
    with pytest.raises(ValueError, match="NaN"):
        plan.set_points([[0.0, np.nan]])
    assert_close(plan.type1(np.ones(5)), direct_type1(angles(1, 5), np.ones(5), (4,)), 1e-6)
