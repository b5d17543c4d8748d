"""The four kernels, with scikit-learn's parameters."""

import numpy as np
from numpy.typing import DTypeLike

from fieldsense.arrays import Floats
from fieldsense.parts import Part

KERNEL_NAMES = ("rbf", "poly", "linear", "sigmoid")


def squared_norms(rows: Floats) -> Floats:
    norms: Floats = np.einsum("ij,ij->i", rows, rows)
    return norms


def squared_distances(rows: Floats, others: Floats, other_norms: Floats | None = None) -> Floats:
    """Shape (rows, others), in the precision of `others`."""
    distances = _scaled_distances(rows, others, other_norms, 1.0)
    np.maximum(distances, 0, out=distances)
    return distances


def nearest_distances(rows: Floats, others: Floats, other_norms: Floats | None = None) -> Floats:
    """From each row to the nearest of `others`, not squared."""
    nearest: Floats = np.sqrt(np.maximum(_scaled_distances(rows, others, other_norms, 1.0).min(axis=1), 0))
    return nearest


def _scaled_distances(rows: Floats, others: Floats, other_norms: Floats | None, scale: float) -> Floats:
    """Squared distances times `scale`. Rounding may carry a zero to either side."""
    rows = rows.astype(others.dtype, copy=False)
    norms = squared_norms(rows) * scale
    other_norms = (squared_norms(others) if other_norms is None else other_norms) * scale

    if min(len(rows), len(others)) > 4 * rows.shape[1]:
        # Passes over the result cost more than a product of narrow rows, so the norms go into the product.
        left = np.column_stack([rows * (-2 * scale), norms, np.ones_like(norms)])
        products: Floats = left @ np.column_stack([others, np.ones_like(other_norms), other_norms]).T
        return products
    products = rows @ others.T
    products *= -2 * scale
    products += norms[:, None]
    products += other_norms
    return products


class Kernel(Part, kind="kernel"):
    """By name: exp(-gamma |x-z|^2), (gamma x.z + coef0)^degree, x.z, or tanh(gamma x.z + coef0)."""

    name: str = "rbf"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0

    def __post_init__(self) -> None:
        if self.name not in KERNEL_NAMES:
            raise ValueError(f"kernel must be one of {', '.join(KERNEL_NAMES)}, not {self.name!r}")
        if not self.gamma > 0:
            raise ValueError(f"gamma must be above 0, not {self.gamma}")

    @property
    def definite(self) -> bool:
        """Whether its matrices never have negative eigenvalues."""
        return self.name != "sigmoid" and (self.name != "poly" or self.coef0 >= 0)

    def matrix(self, rows: Floats, others: Floats, other_norms: Floats | None = None) -> Floats:
        if self.name != "rbf":
            return self.from_pairs(self.pairs(rows, others))
        values = _scaled_distances(rows, others, other_norms, -float(self.gamma))
        np.exp(values, out=values)
        return values

    def pairs(self, rows: Floats, others: Floats) -> Floats:
        """The costly half of `matrix`, which is the same for every gamma: distances or dot products."""
        if self.name == "rbf":
            return squared_distances(rows, others)
        return rows.astype(others.dtype, copy=False) @ others.T

    def from_pairs(self, pairs: Floats, dtype: DTypeLike | None = None) -> Floats:
        """A new array, which the caller may overwrite."""
        factor = {"rbf": -self.gamma, "linear": 1.0}.get(self.name, self.gamma)
        values: Floats = np.multiply(pairs, float(factor), dtype=dtype)
        if self.name == "rbf":
            np.exp(values, out=values)
        elif self.name == "poly":
            values += self.coef0
            values **= self.degree
        elif self.name == "sigmoid":
            values += self.coef0
            np.tanh(values, out=values)
        return values
