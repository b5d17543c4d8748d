"""Our BirdNET against the makers' file on LiteRT: `python -m benchmarks.birdnet_agreement DATA`."""

import os
import sys
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from fieldsense.birdnet.detector import THRESHOLD, confidences
from fieldsense.birdnet.network import RATE, WINDOW_S, run_network
from fieldsense.media.audio.decoding import read_audio
from tests.birdnet_copy import NETWORK, birdnet_copy


def main(data: Path) -> None:
    os.environ["FIELDSENSE_BIRDNET"] = str(birdnet_copy())
    interpreter = Interpreter(str(birdnet_copy() / NETWORK), num_threads=1)
    interpreter.allocate_tensors()
    print("| set | windows | largest difference | detections | that differ |\n|---|--:|--:|--:|--:|")
    for name in ("soundscapes", "birdsong"):
        pairs = []
        for path in sorted((data / name).rglob("*.ogg"))[::4]:
            window = read_audio(path, rate=RATE).samples[: WINDOW_S * RATE]
            interpreter.set_tensor(0, np.pad(window, (0, WINDOW_S * RATE - len(window)))[None])
            interpreter.invoke()
            theirs = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
            pairs.append(confidences(np.vstack([run_network([window]).logits, theirs])))
        ours, theirs = np.swapaxes(pairs, 0, 1)
        made, differ = (theirs >= THRESHOLD).sum(), ((ours >= THRESHOLD) != (theirs >= THRESHOLD)).sum()
        print(f"| {name} | {len(pairs)} | {np.abs(ours - theirs).max():.4f} | {made} | {differ} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
