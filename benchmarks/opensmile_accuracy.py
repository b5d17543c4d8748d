"""ComParE features on our own folds: `python -m benchmarks.opensmile_accuracy SET`."""

import argparse
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.preprocessing import StandardScaler

from benchmarks.speed import environments
from fieldsense.arrays import Floats
from fieldsense.classification.training.corpus import Corpus
from fieldsense.classification.training.trainer import extract_dataset
from fieldsense.classification.training.validation import group_folds
from fieldsense.datasets.reading import read_dataset
from fieldsense.learners import KernelELMClassifierCV
from fieldsense.parallel.workers import Workers
from fieldsense.training.plan import make_plan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    dataset = read_dataset(parser.parse_args().set)
    corpus = extract_dataset(make_plan("emotion"), dataset, Workers()).corpus
    rows, right = _rows(corpus), []
    for train, test in group_folds(corpus, seed=0):
        scaler = StandardScaler().fit(rows[train])
        learner = KernelELMClassifierCV().fit(
            scaler.transform(rows[train]), corpus.labels[train], groups=corpus.groups[train]
        )
        right.extend(learner.predict(scaler.transform(rows[test])) == corpus.labels[test])
    print(f"{np.mean(right):.1%} of {len(right)} files right")


def _rows(corpus: Corpus) -> Floats:
    with TemporaryDirectory() as folder:
        out = Path(folder, "rows.npy")
        subprocess.run(
            [environments.program("torch"), "-m", "benchmarks.speed.peers.opensmile_rows", out],
            input="\n".join(str(example.path) for example in corpus.examples),
            text=True,
            env=environments.variables_with_source(),
            check=True,
        )
        return np.load(out)


if __name__ == "__main__":
    main()
