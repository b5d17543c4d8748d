"""The readings that a forecast starts from, given back so that a caller can chart them."""

from collections.abc import Sequence

from fieldsense.forecasting.clock import spelt_time
from fieldsense.forecasting.plant import plant_of
from fieldsense.forecasting.reply import PastReading, rounded
from fieldsense.media.tables import Readings


def past_readings(readings: Readings, targets: Sequence[str], count: int) -> list[PastReading]:
    """The latest `count` of each target, oldest first. Zeros and spikes stay, so that they can be seen."""
    plant = plant_of(readings, targets)
    return [
        {
            "target": target,
            "time": spelt_time(time, readings.utc_offset) if plant.timed else None,
            "value": rounded(value),
        }
        for target, series in plant.series.items()
        for time, value in zip(series.measured_times[-count:], series.measured[-count:], strict=True)
    ]
