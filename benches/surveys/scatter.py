"""Indexed scatters and gathers of rows, against PyTorch's fastest call, and NumPy's."""

import functools
from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np
import torch

import gridwave as gw
from surveys.host import Call, Case, Host, Setup, distance, log_uniform


def draw(random: Random, host: Host) -> Case:
    operation = random.choice(["add", "add", "mean", "max", "gather"])
    total = log_uniform(random, 1e3, min(1e8, host.most_elements))
    width = 1 if random.random() < 0.3 else round(log_uniform(random, 1, min(512, total / 16)))
    rows = round(total / width)
    bins = round(log_uniform(random, 10, min(1e8, host.most_elements / width)))
    order = random.choice(["random", "sorted", "skewed"])
    is_into = random.random() < 0.5 and operation in ("add", "max")
    is_planned = random.random() < 0.5

    share = host.uniform([rows], torch.float64) ** (6 if order == "skewed" else 1)
    index = (share * bins).long()
    index = index.sort().values if order == "sorted" else index
    row = (width,) if width > 1 else ()
    values = host.uniform((bins if operation == "gather" else rows, *row), torch.float32)
    expected = functools.cache(
        lambda: next(_torch_calls(operation, index, values.double(), bins, False))()
    )

    def ours() -> Call:
        picks, given = host.user(index.reshape(-1, *[1] * len(row))), host.user(values)
        more = {"into": host.user(values.new_zeros((bins, *row)))} if is_into else {}
        if is_planned:
            plan = gw.scatter.Plan(picks, bins, axis=0)
            return functools.partial(getattr(plan, operation), given, **more)
        size = [] if is_into or operation == "gather" else [bins]
        return functools.partial(
            getattr(gw.scatter, operation), picks, given, *size, axis=0, **more
        )

    def peers() -> Iterator[tuple[str, Setup]]:
        calls = [
            ("PyTorch", call) for call in _torch_calls(operation, index, values, bins, is_into)
        ]
        if not host.is_gpu:
            arrays = index.numpy(), values.numpy()
            calls += [("NumPy", call) for call in _numpy_calls(operation, *arrays, bins, is_into)]
        for name, call in calls:
            yield name, functools.partial(lambda made: made, call)

    return Case(
        f"{operation} {rows} x {width} {order} {'into' if is_into else 'with'} {bins}",
        "scatter, planned" if is_planned else "scatter, no plan",
        max(rows, bins) * width,
        ours,
        peers(),
        # The peers add in single precision.
        lambda result: distance(result, expected()) < 1e-2,
    )


def _torch_calls(
    operation: str, index: Any, values: Any, bins: int, is_into: bool
) -> Iterator[Call]:
    shape = (bins, *values.shape[1:])
    column = index.reshape(-1, *[1] * (values.ndim - 1))
    spread = column.expand(len(index), *shape[1:])

    def on_bins(change: Any) -> Call:
        if is_into:
            return functools.partial(change, values.new_zeros(shape))
        return lambda: change(values.new_zeros(shape))

    def mean(out: Any) -> Any:
        counts = values.new_zeros(bins).index_add_(0, index, values.new_ones(1).expand(len(index)))
        return out.index_add_(0, index, values).div_(
            counts.clamp_(min=1).reshape(-1, *column.shape[1:])
        )

    if operation == "gather":
        yield lambda: values.index_select(0, index)
        yield lambda: values.gather(0, spread)
        yield lambda: values[index]
    elif operation == "add":
        yield on_bins(lambda out: out.index_add_(0, index, values))
        yield on_bins(lambda out: out.scatter_add_(0, spread, values))
        if values.ndim == 1 and not is_into:
            yield lambda: torch.bincount(index, values, bins)
    else:
        # The values are positive, so a maximum may count the bins' zeros.
        way, own = ("amax", True) if operation == "max" else ("mean", False)
        yield on_bins(lambda out: out.scatter_reduce_(0, spread, values, way, include_self=own))
        yield on_bins(lambda out: out.index_reduce_(0, index, values, way, include_self=own))
        if operation == "mean":
            yield on_bins(mean)


def _numpy_calls(
    operation: str, index: Any, values: Any, bins: int, is_into: bool
) -> Iterator[Call]:
    if operation == "gather":
        yield lambda: values.take(index, axis=0)
    elif operation != "mean" and values.ndim == 1:
        kept = np.zeros(bins, values.dtype)

        def at() -> Any:
            out = kept if is_into else np.zeros(bins, values.dtype)
            (np.add if operation == "add" else np.maximum).at(out, index, values)
            return out

        yield at
        if operation == "add" and not is_into:
            yield lambda: np.bincount(index, values, bins)
