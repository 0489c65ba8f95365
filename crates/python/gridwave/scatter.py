"""Scatters by an index, and deposits of particles.

`add`, `min`, `max`, `mean` and `assign` send the value at `j` along `axis` to the bin `index[j]`.
An index with several axes broadcasts with the values. A bin that receives nothing is zero, and a
NaN makes its bin NaN. The masked entries of a NumPy masked array are left out. float16 and
bfloat16 are read and written as they are, and summed in float32.

    size            the number of bins of a new array
    into            in place of a size, an array to combine with; untouched bins keep their values
    out_of_range    a negative or too large index is an "error", or is to "drop" or to "wrap"
    deterministic   the same call on the same device gives the same bits
"""

from gridwave._deposit import deposit, sample
from gridwave._graph import Graph, gather_add
from gridwave._indexed import (
    add,
    argmax,
    argmin,
    assign,
    bincount,
    gather,
    logsumexp,
    max,
    mean,
    min,
    softmax,
)
from gridwave._scatter_plan import Plan

__all__ = [
    "Graph",
    "Plan",
    "add",
    "argmax",
    "argmin",
    "assign",
    "bincount",
    "deposit",
    "gather",
    "gather_add",
    "logsumexp",
    "max",
    "mean",
    "min",
    "sample",
    "softmax",
]
