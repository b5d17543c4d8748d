"""How much one input may decode to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    max_audio_seconds: float = 3600
    max_pixels: int = 120_000_000
    max_rows: int = 2_000_000


DEFAULT_LIMITS = Limits()
