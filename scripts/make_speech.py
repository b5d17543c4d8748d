"""Synthesise ordinary read speech for `emotion`: `python scripts/make_speech.py DATA/emotion-synthetic`.

Actors' "neutral" is flatter than the way that people read, so a model that has heard only actors calls an
audiobook angry. This needs `pip install piper-tts`, and downloads three of Piper's voices.
"""

import argparse
import csv
import wave
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig  # type: ignore[import-not-found]

# Each was trained on LibriVox readings, which are in the public domain.
VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
CLIPS_PER_VOICE = 48
# With more, any clean recording of an unheard language is called neutral. The rest serve as a test.
TAUGHT_PER_VOICE = 8
SUBJECTS = (
    "The second sample", "Our neighbour's parcel", "A copy of the report", "The morning ferry",
    "Most of the timber", "Your new timetable", "Each of these boxes", "The village library's van",
)  # fmt: skip
PREDICATES = (
    "arrived on Thursday", "was checked by the office", "will leave at half past nine",
    "is usually kept near the bridge", "should be ready in June", "went north by road",
    "has been measured twice",
)  # fmt: skip
ENDINGS = (
    "", "", ", as it was last year", ", and the rest will follow next week",
    ", although the weather had changed", ", which gives us about three hours",
)  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    (out / "neutral").mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    rows = [("path", "label", "group", "license", "credit")]
    for name, file in VOICES.items():
        settings = hf_hub_download("rhasspy/piper-voices", f"{file}.json")
        voice = PiperVoice.load(hf_hub_download("rhasspy/piper-voices", file), settings)
        for number in range(CLIPS_PER_VOICE):
            text = f"{rng.choice(SUBJECTS)} {rng.choice(PREDICATES)}{rng.choice(ENDINGS)}."
            path = f"neutral/{name}-{number:02}.wav"
            with wave.open(str(out / path), "wb") as clip:
                voice.synthesize_wav(text, clip, SynthesisConfig(length_scale=rng.uniform(0.85, 1.2)))
            credit = f"Synthesised with Piper's voice {name} (rhasspy/piper-voices)"
            if number < TAUGHT_PER_VOICE:
                rows.append((path, "neutral", f"piper-{name}", "public domain", credit))
    with (out / "manifest.csv").open("w", encoding="utf-8", newline="") as manifest:
        csv.writer(manifest).writerows(rows)


if __name__ == "__main__":
    main()
