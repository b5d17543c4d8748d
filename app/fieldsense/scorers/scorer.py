"""What a fitted learner leaves behind."""

from fieldsense.arrays import Floats
from fieldsense.parts import Part


class Scorer(Part):
    """Stored arrays and the plain NumPy that applies them, so that serving needs no scikit-learn."""

    def scores(self, rows: Floats) -> Floats:
        """Shape (rows, outputs): a column for each class, larger for likelier, or for each target."""
        raise NotImplementedError
