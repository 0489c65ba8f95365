"""One layer of message passing on a random graph: `out[index] += weights * x[picks]`, and its
gradient in `x`."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

import gridwave as gw
from surveys.host import Call, Setup
from trainings.scan import Scan

EDGES, NODES, FEATURES = 1_000_000, 170_000, 128


def variants(scan: Scan) -> Iterator[tuple[str, Setup]]:
    host = scan.host
    index, picks = torch.randint(NODES, (2, EDGES), device=host.device)
    weights = host.uniform([EDGES], torch.float32)
    x, cotangent = host.normal([2, NODES, FEATURES], torch.float32)
    x.requires_grad_()

    def step(make: Callable[[], Callable[[Any], Any]]) -> Call:
        layer = make()
        return lambda: torch.autograd.grad(layer(x), x, cotangent)[0]

    def ours() -> Any:
        graph = gw.scatter.Graph(index, picks, NODES, axis=0)
        return functools.partial(graph.gather_add, weights=weights)

    def indexed() -> Any:
        return lambda x: torch.zeros_like(x).index_add_(
            0, index, weights[:, None] * x.index_select(0, picks)
        )

    def matrix(rows: Any, columns: Any) -> Any:
        entries = torch.sparse_coo_tensor(torch.stack([rows, columns]), weights, (NODES, NODES))
        own = entries.coalesce().to_sparse_csr()
        return torch.sparse_csr_tensor(
            own.crow_indices().int(), own.col_indices().int(), own.values(), own.shape
        )

    def sparse() -> Any:
        # PyTorch's own derivative would transpose the matrix in every step.
        forward, backward = matrix(index, picks), matrix(picks, index)

        class Product(torch.autograd.Function):  # type: ignore[misc]
            @staticmethod
            def forward(_: Any, x: Any) -> Any:
                return forward @ x

            @staticmethod
            def backward(_: Any, cotangent: Any) -> Any:
                return backward @ cotangent

        return Product.apply

    yield "Gridwave", functools.partial(step, ours)
    yield "index_select and index_add_", functools.partial(step, indexed)
    yield "PyTorch's CSR product", functools.partial(step, sparse)
