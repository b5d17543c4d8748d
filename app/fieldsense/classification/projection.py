"""The linear map from raw features to what a learner sees."""

from functools import cached_property

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.parts import Part


class Projection(Part, kind="projection"):
    """Centre and scale; then, where given, `squash` softly to that size and reduce by `basis`."""

    centre: Floats
    scale: Floats
    squash: float | None = None
    basis: Floats | None = None

    def apply(self, rows: Floats) -> Floats:
        scaled = rows - self.centre
        scaled *= self.scale
        if self.squash is not None:
            scaled = self.squash * np.tanh(scaled / self.squash)
        return scaled if self._basis is None else scaled @ self._basis

    @cached_property
    def _basis(self) -> Floats | None:
        # Stored in half precision, which NumPy multiplies slowly.
        return None if self.basis is None else self.basis.astype(np.float32)
