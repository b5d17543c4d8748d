"""A folder scanned by the `birdnet` package of BirdNET's makers: NETWORK LABELS FOLDER OUT BATCH."""

import os
import sys

import birdnet

if __name__ == "__main__":
    network, labels, folder, out, batch = sys.argv[1:]
    model = birdnet.load_custom(
        "acoustic", "2.4", "tf", network, labels, check_validity=False, library="litert"
    )
    found = model.predict(
        folder, n_workers=os.cpu_count(), batch_size=int(batch), default_confidence_threshold=0.25
    )
    found.to_csv(out, silent=True)
