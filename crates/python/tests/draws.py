"""Random operations with random shapes, strides, options and bad values.

A draw takes its numbers from a `Draw` alone, so the same seed makes the same call on any device.
It returns the result and the error that it may have, relative to the result's size.
"""

import numpy as np

import gridwave as gw
from gridwave.imaging import sph

AWKWARD_LENGTHS = [31, 32, 33, 37, 64, 97, 127, 128, 243, 255, 256, 257, 1000, 1024, 4093, 4097]
LONG_LENGTHS = [8192, 16384, 16385, 20011, 30030, 65536, 65537, 100_000]
SPECIALS = [np.nan, np.inf, -np.inf, 0.0, -0.0]


class Draw:
    def __init__(self, seed, device, is_full):
        self.random, self.device = np.random.default_rng(seed), device
        #: Whether the device computes in 64 bits.
        self.is_full = is_full
        self.real = "float64" if self.chance(0.35) and is_full else "float32"
        self.complex = "complex128" if self.real == "float64" else "complex64"
        self.epsilon = float(np.finfo(self.real).eps)
        #: What was drawn, for the report of a failure.
        self.notes = []

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def upto(self, most, least=1):
        """Small numbers are as likely as large ones, by their logarithms."""
        return least - 1 + int(np.exp(self.random.uniform(0, np.log(most - least + 2))))

    def shape(self, rank, elements):
        lengths = []
        for _ in range(rank):
            awkward = [n for n in AWKWARD_LENGTHS + LONG_LENGTHS if n <= elements]
            length = (
                self.pick(*awkward)
                if awkward and self.chance(0.3)
                else self.upto(min(elements, 300))
            )
            lengths.append(0 if self.chance(0.01) else length)
            elements = max(1, elements // length)
        return [lengths[axis] for axis in self.random.permutation(rank)]

    def axes(self, rank):
        chosen = self.random.permutation(rank)[: self.upto(rank)]
        axes = [int(axis) - rank * self.chance(0.5) for axis in chosen]
        return [*axes, self.pick(rank, axes[0])] if self.chance(0.02) else axes

    def host(self, shape, dtype):
        if np.dtype(dtype).kind in "iub":
            return self.random.integers(0 if dtype[0] in "ub" else -100, 100, shape).astype(dtype)
        parts = self.random.standard_normal((2, *shape))
        return np.array(parts[0] + 1j * parts[1] if "complex" in dtype else parts[0], dtype)

    def spoil(self, host, probability, specials=SPECIALS):
        if self.chance(probability) and host.size:
            for _ in range(self.upto(4)):
                host.flat[self.random.integers(host.size)] = self.pick(*specials)
            self.notes.append("spoilt")
        return host

    def put(self, host):
        """The values on the device, perhaps permuted, reversed, stepped and offset in memory."""
        if self.chance(0.5) or not host.ndim:
            self.notes.append((host.dtype.name, host.shape))
            return gw.Array(host, device=self.device)
        order = self.random.permutation(host.ndim) if self.chance(0.5) else np.arange(host.ndim)
        steps = [self.pick(1, 1, 1, -1, 2, -3 if axis == 0 else 1) for axis in range(host.ndim)]
        margins = [self.pick(0, 0, 1, 3) for _ in steps]
        lengths = [host.shape[axis] for axis in order]
        whole = np.zeros(
            [n * abs(s) + m for n, s, m in zip(lengths, steps, margins, strict=True)], host.dtype
        )
        whole[...] = np.nan if host.dtype.kind in "fc" else 77
        inner = tuple(slice(margin, None) for margin in margins)
        stepped = tuple(slice(None, None, step) for step in steps)
        whole[inner][stepped] = host.transpose(order)
        self.notes.append((host.dtype.name, host.shape, order.tolist(), steps, margins))
        return gw.Array(whole, device=self.device)[inner][stepped].transpose(np.argsort(order))

    def array(self, shape, dtype, spoilt=0.0):
        host = self.host(shape, dtype)
        return self.put(self.spoil(host, spoilt if host.dtype.kind in "fc" else 0))

    def options(self, **options):
        self.notes.append(dict(options))
        return options

    def coordinates(self, shape, dtype, reach):
        """Uniform, in one clump, or on the nodes of a grid."""
        uniform = self.random.uniform(-reach, reach, shape)
        style = self.pick("uniform", "uniform", "clump", "nodes")
        host = {
            "uniform": uniform,
            "clump": 0.3 + uniform / 1e4,
            "nodes": np.round(uniform * 8) / 8,
        }
        self.notes.append(style)
        return self.put(self.spoil(host[style].astype(dtype), 0.02))


def elementwise(draw):
    shape = draw.shape(draw.upto(5), 20_000)
    x = draw.array(shape, draw.pick(draw.real, draw.real, "int32", "uint8", "int16", "bool"), 0.3)
    for _ in range(draw.upto(3)):
        partial = [length if draw.chance(0.7) else 1 for length in shape][draw.upto(2) - 1 :]
        y = draw.array(partial, draw.real, 0.3)
        name = draw.pick("add", "multiply", "maximum", "minimum", "hypot", "copysign", "less")
        # A NaN's sign is not defined.
        x = getattr(np, name)(x, gw.where(gw.isnan(y), 1, y) if name == "copysign" else y)
        draw.notes.append(name)
    name = draw.pick("positive", "tanh", "arctan", "absolute", "square", "isfinite", "negative")
    draw.notes.append(name)
    return getattr(np, name)(x.astype(draw.real)), 30 * draw.epsilon


def reduction(draw):
    shape = draw.shape(draw.upto(4), 300_000)
    name = draw.pick(
        "sum", "mean", "norm", "min", "max", "argmin", "argmax", "median", "nanmedian", "nanmean"
    )
    dtype = draw.pick(draw.real, "int32" if name[-3:] in ("min", "max") else draw.real)
    x = draw.array(shape, dtype, 0.3)
    is_sum = name in ("sum", "mean", "norm", "nanmean")
    result = getattr(x + 3 if is_sum else x, name)(**draw.options(axis=draw.axes(len(shape))))
    draw.notes.append(name)
    return result.astype(draw.real), 30 * draw.epsilon * is_sum


def product(draw):
    batch, rows, inner, columns = draw.shape(4, 200_000)
    dtype = draw.pick(draw.real, draw.complex)
    left = draw.array([batch, rows, inner], dtype) + 2
    return left @ (draw.array([draw.pick(1, batch), inner, columns], dtype) + 2), 100 * draw.epsilon


def _transform_arguments(draw, dtype):
    shape = draw.shape(draw.upto(4), 150_000)
    axes = draw.axes(len(shape))
    lengths = None
    if draw.chance(0.4):
        lengths = [max(0, shape[axis % len(shape)] + draw.pick(-3, -1, 0, 1, 5)) for axis in axes]
    norm = draw.pick(None, "ortho", "forward")
    return draw.array(shape, dtype), draw.options(s=lengths, axes=axes, norm=norm)


def transform(draw):
    name = draw.pick("fftn", "ifftn", "rfftn", "irfftn")
    draw.notes.append(name)
    x, options = _transform_arguments(
        draw, draw.real if name == "rfftn" or draw.chance(0.2) else draw.complex
    )
    if draw.chance(0.3):
        window = draw.array(x.shape[-1:], draw.real)
        options["load"] = lambda value, at: value * window + at.frequency(0)
    if draw.chance(0.3):
        options["store"] = lambda value, at: abs(value) * (1 + at.frequency(-1))
    result = getattr(gw.fft, name)(x, **options)
    if result.shape == x.shape and result.dtype == x.dtype and draw.chance(0.5):
        result = x.copy()
        getattr(gw.fft, name)(result, **options, out=result)
    return result, 40 * draw.epsilon


def filtering(draw):
    x, options = _transform_arguments(draw, draw.pick(draw.real, draw.complex))
    axis = options["axes"][0]
    blurred = gw.fft.filter(x, lambda bins, at: bins * (2 - abs(at.frequency(axis))), **options)
    return blurred, 60 * draw.epsilon


def convolution(draw):
    shape, dtype = draw.shape(draw.upto(3), 30_000), draw.pick(draw.real, draw.complex)
    options = draw.options(mode=draw.pick("full", "same", "valid"), axes=draw.axes(len(shape)))
    along = {axis % len(shape) for axis in options["axes"]}
    taps = [draw.upto(9) if axis in along else draw.pick(1, n) for axis, n in enumerate(shape)]
    function = draw.pick(gw.fft.convolve, gw.fft.correlate)
    return function(
        draw.array(shape, dtype) + 1, draw.array(taps, dtype) + 1, **options
    ), 200 * draw.epsilon


def nufft(draw):
    rank, kind, count = draw.upto(3), draw.pick(1, 2, 3), draw.upto(20_000, 0)
    batch = [draw.upto(9) for _ in range(draw.pick(0, 1, 1, 2))]
    sets = [draw.pick(1, n) for n in batch] if draw.chance(0.2) else []
    count = count if np.prod(batch) < 10 else count // 8
    modes, precision = draw.shape(rank, 30_000), draw.pick(draw.real, "float64")
    reach = np.pi * (1 if kind == 3 else draw.pick(1, 1, 20))
    points = [draw.coordinates([*sets, count], precision, reach) for _ in modes]
    tolerance = 10 ** -draw.random.uniform(1.5, 5.5 if draw.real == "float32" else 11)
    options = draw.options(
        sign=draw.pick(1, -1), tolerance=tolerance, deterministic=draw.chance(0.2)
    )
    draw.notes.append((kind, modes))
    data = draw.array([*batch, *(modes if kind == 2 else [count])], draw.complex)
    if kind == 3:
        count = draw.upto(3000, 0)
        targets = [draw.coordinates([count], precision, draw.upto(30)) for _ in modes]
        result = gw.nufft.type3(points, data, targets, **options)
    else:
        options.update(mode_order=draw.pick("centred", "fft"), period=draw.pick(None, None, 1.7))
        arguments = (points, data, modes) if kind == 1 else (points, data)
        result = (gw.nufft.type1 if kind == 1 else gw.nufft.type2)(*arguments, **options)
    # The promise is relative to the input's size too, and holds only on average for few outputs.
    size = np.linalg.norm(data.numpy()) * np.sqrt(result.size / max(1, np.prod(batch)))
    return result, 6 * tolerance * max(1, size / max(np.linalg.norm(result.numpy()), 1e-30))


def scatter(draw):
    shape, size = draw.shape(draw.upto(3), 200_000), draw.upto(draw.pick(300, 50_000))
    axis = int(draw.random.integers(len(shape)))
    size = min(size, max(1, 2_000_000 * shape[axis] // max(1, np.prod(shape))))
    places = draw.random.random(shape if draw.chance(0.3) else shape[axis]) ** draw.pick(1, 8)
    host = draw.spoil(
        (places * size).astype(draw.pick("int32", "int64")), 0.2, [-1, size, -2 * size]
    )
    policies = ["error", "drop", "wrap"][: 2 + (host.dtype == "int32" or draw.is_full)]
    index, name = draw.put(host), draw.pick("add", "min", "max", "mean", "assign", "gather")
    options = draw.options(axis=axis, out_of_range=draw.pick(*policies))
    draw.notes.append((name, size))
    is_sum = name in ("add", "mean")
    dtype = draw.pick(
        draw.real,
        draw.complex if name in ("add", "assign") else draw.real,
        draw.real if name == "mean" else "int32",
    )
    bins = [*shape[:axis], size, *shape[axis + 1 :]]
    if name == "gather":
        return gw.scatter.gather(index, draw.array(bins, dtype, 0.2), **options), 0
    values = draw.array(shape, dtype, 0.2 * (dtype != draw.complex))
    into = draw.array(bins, dtype).copy() if draw.chance(0.3) else None
    options.update(into=into, size=size if into is None else None, deterministic=draw.chance(0.3))
    result = getattr(gw.scatter, name)(index, values + 3 * is_sum, **options)
    return result, 1000 * draw.epsilon * is_sum


def deposit(draw):
    rank, count = draw.upto(3), draw.upto(20_000, 0)
    cells, reach = draw.shape(rank, 30_000), draw.pick(1, 1, 3)
    points = [draw.coordinates([count], draw.real, reach) for _ in cells]
    extent = [draw.pick((0, 1), (-1, 1), (-0.7, 0.4)) for _ in cells]
    options = draw.options(extent=extent, periodic=[draw.chance(0.6) for _ in cells])
    # A point on the edge between cells may go either way under the nearest window.
    window = draw.pick("cic", "tsc", "pcs", "wendland", "cubic")
    draw.notes.append((cells, window))
    channels = [draw.upto(9)] * draw.chance(0.4)
    if len(window) == 3 and draw.chance(0.3):
        grid = draw.array([*channels, *cells], draw.real) + 3
        return gw.scatter.sample(points, grid, window=window, **options), 3000 * draw.epsilon * max(
            cells
        ) ** 0.5
    if len(window) > 3:
        radii = np.exp(draw.random.normal(draw.random.uniform(-6, 0), 1, count)).astype(draw.real)
        options["radius"] = draw.put(draw.spoil(radii, 0.1, [0, 0, -1, np.nan, 50]))
    weights = abs(draw.array([*channels, count], draw.real, 0.02)) + 0.1
    grid = gw.scatter.deposit(
        points, weights, cells, window=window, **options, deterministic=draw.chance(0.3)
    )
    return _with_unit(grid), 2e-3 if len(window) > 3 else 300 * draw.epsilon * max(cells)


def _with_unit(grid):
    """If nearly all weight misses the grid, an error counts against a particle's weight."""
    return gw.concatenate([grid.reshape(-1), gw.ones(1, grid.dtype, device=grid.device)])


def projection(draw):
    count, cells = draw.upto(5000, 0), [draw.upto(200), draw.upto(200)]
    points = [draw.coordinates([count], draw.real, 1) for _ in range(3)]
    changes = draw.options(
        extent=[draw.pick((0, 2), (-0.3, 0.5), (1.5, 2.4)) for _ in cells],
        looking_along=draw.pick(None, (1, 2, 3)),
        depth=(-0.2137, 1.1113),
    )
    sizes = draw.put(np.exp(draw.random.normal(-4, 0.7, count)).astype(draw.real))
    image = sph.projection(points, 1, cells, sph.View.of_box(2, **changes), smoothing_length=sizes)
    return _with_unit(image), 5e-3


OPERATIONS = [elementwise, reduction, product, transform, filtering, convolution, nufft, scatter]
OPERATIONS += [deposit, projection, transform, nufft, scatter, deposit]
