import pickle

import numpy as np
import pytest

import gridwave as gw
from gridwave.imaging import mri, sph
from support import (
    angles,
    assert_close,
    assert_same,
    direct_type1,
    direct_type2,
    is_software,
    noise,
)

MOVES = np.array([(0, 0), (2, -1), (-3, 2), (1, 3)])


def movie():
    scene = gw.fft.filter(
        noise((64, 64)), lambda s, at: s * (gw.hypot(at.frequency(0), at.frequency(1)) < 0.2)
    )
    scene = (1000 * (scene - scene.min())).astype("uint16")
    return np.stack([np.roll(scene, move, (0, 1)) for move in MOVES])


def test_known_motion_is_found_and_undone(place):
    if is_software(gw.Device(place.kind)):
        pytest.skip("slow on software Vulkan")
    frames = movie()
    done = gw.imaging.correct_motion(place.put(frames), template=place.put(frames[0]), rigid=True)
    assert_close(place.get(done.shifts), -MOVES.reshape(4, 1, 1, 2))
    assert_close(place.get(done.frames)[:, 4:-4, 4:-4], frames[[0] * 4, 4:-4, 4:-4])
    assert_same(place.get(done.template), frames[0].astype("float32"))
    assert_close(place.get(done.mean_before), frames.mean(0))
    assert place.get(done.correlations).min() > 0.9
    assert gw.imaging.crispness(done.mean_after) > gw.imaging.crispness(done.mean_before)


def test_the_template_and_the_shifts_serve_on_their_own():
    frames, options = movie(), {"strides": (16, 32), "overlaps": 16, "fill": "nan"}
    done = gw.imaging.correct_motion(frames, **options)
    assert done.shifts.shape == (4, *map(len, done.patch_centres), 2) == (4, 3, 2, 2)
    assert np.isnan(done.frames).any()
    assert_same(gw.imaging.motion_template(frames, **options), done.template)
    assert_same(gw.imaging.apply_shifts(frames, done.shifts, **options), done.frames)


def test_frames_that_are_not_fully_corrected_are_reported():
    frames = movie()
    frames[1] = 7
    free = gw.imaging.correct_motion(frames, template=frames[0])
    assert_same(free.at_limit, np.zeros(4, bool))
    assert_same(free.unmatched, np.arange(4) == 1)
    held = gw.imaging.correct_motion(frames, template=frames[0], max_shift=(2, 4))
    assert_same(held.at_limit, np.arange(4) == 2)
    assert held.shifts[2, 0, 0, 0] == 2


def test_propagation_matches_its_formula(place):
    field = noise((2, 8, 16), "complex64")
    squares = np.fft.fftfreq(8)[:, None] ** 2 + np.fft.fftfreq(16) ** 2
    expected = np.fft.ifft2(
        np.fft.fft2(field.astype(complex)) * np.exp(-1j * np.pi * squares / 0.02)
    )
    assert_close(place.get(gw.imaging.propagate(place.put(field), 0.02)), expected)


def test_the_angular_spectrum_matches_its_formula():
    field, sines = noise((8, 8)), np.hypot(*np.meshgrid(*[np.fft.fftfreq(8)] * 2)) * 0.5 / 2
    transfer = np.exp(2j * np.pi / 0.5 * 30 * (np.sqrt(1 - sines**2) - 1))
    found = gw.imaging.propagate(field, pixel=2, wavelength=0.5, distance=30)
    assert_close(found, np.fft.ifft2(np.fft.fft2(field) * transfer), 1e-12)


@pytest.mark.parametrize("toeplitz", [False, True])
def test_sense_matches_direct_sums_and_keeps_its_arrays(toeplitz):
    points, image = angles(2, 200), noise((8, 10), complex)
    maps, weights = noise((3, 8, 10), complex, seed=2), abs(noise(200))
    given = points / (2 * np.pi), maps.copy(), weights.copy()
    trajectory = mri.Trajectory(given[0], (8, 10), tolerance=1e-10)
    sense = mri.Sense(trajectory, given[1], weights=given[2], toeplitz=toeplitz)
    for array in given:
        array[...] = 0
    samples = direct_type2(points, maps * image)
    back = (maps.conj() * direct_type1(points, weights * samples, (8, 10))).sum(0)
    assert_close(sense.forward(image), samples, 1e-9)
    assert_close(sense.adjoint(samples), back, 1e-9)
    assert_close(sense.normal(image), back, 1e-9)
    with pytest.raises(TypeError, match="complex64.*complex128"):
        sense.forward(image.astype("complex64"))


def test_cg_sense_recovers_an_image(backend):
    points, image = angles(2, 400, "float32"), noise((8, 8), "complex64")
    trajectory = mri.Trajectory(backend.put(points / np.float32(2 * np.pi)), (8, 8))
    samples = backend.put(direct_type2(points, image[None]).astype("complex64"))
    sense = mri.Sense(trajectory, np.ones((1, 8, 8)).tolist(), weights=trajectory.density_weights())
    found = mri.conjugate_gradients(sense.normal, sense.adjoint(samples), steps=20)
    assert_close(backend.get(found), image, 1e-4)


def test_coil_maps_have_unit_norm():
    trajectory = mri.Trajectory(angles(2, 400) / (2 * np.pi), (8, 8))
    maps = mri.coil_maps(trajectory, noise((3, 400), complex), np.ones(400), radius=0.2)
    assert_close(np.linalg.norm(maps, axis=0), np.ones((8, 8)), 1e-12)


def test_the_solver_takes_any_python_operator(place):
    diagonal, known = np.float32([[1, 2, 4], [5, 5, 3]]), noise((2, 3), "complex64")
    factor = place.put(diagonal)
    options = {"steps": 4, "batch_axes": 1, "tikhonov": 0.5, "start": place.put(known)}
    found = mri.conjugate_gradients(lambda x: x * factor, place.put(known), **options)
    assert_close(place.get(found), known / (diagonal + 0.5), 1e-5)
    with pytest.raises(ZeroDivisionError):
        mri.conjugate_gradients(lambda x: 1 / 0, place.put(known))


def test_a_projection_is_a_deposit_per_area(backend):
    points, masses = abs(noise((3, 50), "float32")), abs(noise(50, "float32", seed=1))
    image = sph.projection(
        backend.put(points), backend.put(masses), (16, 24), sph.View.of_box(2), smoothing_length=0.2
    )
    options = {"radius": 0.2 * 1.897367, "extent": [(0, 2)] * 2, "periodic": True}
    expected = gw.scatter.deposit(points[:2], masses, (16, 24), **options) * 16 * 24 / 4
    assert_close(backend.get(image), expected, 1e-4)


def test_a_view_turns_the_particles():
    points, options = noise((3, 50)), {"extent": [(-3, 3)] * 2, "depth": (-1, 9), "kernel": "cubic"}
    turned = sph.View(rotation=np.eye(3)[[1, 2, 0]], **options)
    expected = sph.projection(points[[1, 2, 0]], 1, 16, sph.View(**options), radius=0.5)
    assert_close(sph.projection(points, 1, 16, turned, radius=0.5), expected, 1e-5)


def test_a_slice_is_a_layer_of_the_volume_and_a_quantity_is_averaged():
    points, view = np.full((3, 1), 0.5), sph.View.of_box(1, slice_thickness=1 / 16)
    cube = sph.volume(points, 2, 16, view, radius=0.3)
    assert_close(sph.slice(points, 2, 16, 8.5 / 16, view, radius=0.3), cube[..., 8], 0.02)
    mean = sph.volume(points, 2, 16, view, radius=0.3, quantity=[7])
    assert_same(np.isnan(mean), cube == 0)
    assert_close(mean[cube > 0], np.full(np.count_nonzero(cube), 7), 1e-5)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: gw.imaging.correct_motion(x, max_shifts=3), TypeError, "no option max_shifts"),
        (lambda x: gw.imaging.correct_motion(x, strides=(1, 2, 3)), ValueError, "strides"),
        (lambda x: gw.imaging.correct_motion(x, fill="zero"), ValueError, "nearest"),
        (lambda x: gw.imaging.correct_motion(x[0]), ValueError, "shape"),
        (lambda x: gw.imaging.correct_motion(x * 1j), TypeError, "complex128"),
        (lambda x: gw.imaging.propagate(x), TypeError, "Fresnel"),
        (lambda x: gw.imaging.propagate(x, 0.1, pixel=1), TypeError, "Fresnel"),
        (lambda x: gw.imaging.propagate(x, 0), ValueError, "Fresnel"),
        (lambda x: gw.imaging.propagate(x[0, 0], 1), ValueError, "rows"),
        (lambda x: sph.projection(x[:, 0], 1, 8, sph.View.of_box(1)), TypeError, "radius"),
        (lambda x: sph.volume(x[0, :, :3], 1, 8, sph.View.of_box(1), radius=1), ValueError, r"\.T"),
    ],
)
def test_bad_arguments_are_explained(call, error, words):
    with pytest.raises(error, match=words):
        call(np.ones((3, 16, 16)))


@pytest.mark.parametrize("model", [{"pixel": 1.0, "wavelength": 1.7}, {}])
def test_many_distances_are_each_one_propagation(backend, model):
    field, numbers = noise((2, 1, 6, 7), "complex64"), [0.5, -2.0, 30.0]
    name = "distance" if model else "fresnel_number"
    expected = [gw.imaging.propagate(field[:, 0], **model, **{name: one}) for one in numbers]
    step = gw.imaging.Propagator(backend.put(field), **model, **{name: numbers})
    found = pickle.loads(pickle.dumps(step)).forward(backend.put(field))
    assert_close(backend.get(found), np.stack(expected, 1))
    with pytest.raises(ValueError, match="NaN"):
        gw.imaging.propagate(backend.put(field), **model, **{name: [1, np.nan]})
