"""The linear map from raw features to what a learner sees."""

from functools import cached_property

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.parts import Part


class Projection(Part, kind="projection"):
    """Centre, scale and, where `basis` (features, components) is given, reduce."""

    centre: Floats
    scale: Floats
    basis: Floats | None = None

    def apply(self, rows: Floats) -> Floats:
        scaled = rows - self.centre
        scaled *= self.scale
        return scaled if self._basis is None else scaled @ self._basis

    @cached_property
    def _basis(self) -> Floats | None:
        # Stored in half precision, which NumPy multiplies slowly.
        return None if self.basis is None else self.basis.astype(np.float32)
