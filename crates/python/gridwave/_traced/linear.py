"""Linear maps with their adjoints. A derivative is one, and so serves forward and reverse mode.

A map may broadcast its argument, and its adjoint need not sum over that: `Framework.fitted` does,
at the end. The adjoint is PyTorch's, which conjugates.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gridwave._traced.framework import Array, Framework, Spec


class Linear(NamedTuple):
    forward: Callable[[Array], Array]
    adjoint: Callable[[Array], Array]

    def reversed(self) -> Linear:
        return Linear(self.adjoint, self.forward)


def chain(*maps: Linear) -> Linear:
    """One after another."""
    return Linear(
        lambda tangent: functools.reduce(lambda x, step: step.forward(x), maps, tangent),
        lambda cotangent: functools.reduce(lambda x, step: step.adjoint(x), maps[::-1], cotangent),
    )


def added(terms: Sequence[Array]) -> Array:
    return functools.reduce(operator.add, terms)


def plus(fw: Framework, argument: Spec, *maps: Linear) -> Linear:
    return Linear(
        lambda tangent: added([term.forward(tangent) for term in maps]),
        lambda cotangent: added([fw.fitted(term.adjoint(cotangent), argument) for term in maps]),
    )


def scale(fw: Framework, factor: Array) -> Linear:
    return Linear(lambda x: x * factor, lambda x: x * fw.conj(factor))


def total(fw: Framework, axis: int) -> Linear:
    """The sum over a negative `axis`."""
    return Linear(lambda x: x.sum(axis), lambda x: fw.with_axis(x, axis))


def resize(fw: Framework, axes: Sequence[int], old: Sequence[int], new: Sequence[int]) -> Linear:
    """Crops or pads negative `axes`."""

    def to(lengths: Sequence[int], array: Array) -> Array:
        for axis, length in zip(axes, lengths, strict=True):
            array = fw.resized(array, axis, length)
        return array

    return Linear(functools.partial(to, new), functools.partial(to, old))
