"""What NeuE's features cost, how well they tell classes apart, and their error."""

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.common import Bench, heading, main, row
from lanner_model.golden import features as golden
from lanner_model.reference import features as reference
from lanner_spec.neue.features import Feature

SIZE = 32, 32
FIT, HELD_OUT, COMPARED = 16_000, 4_000, 200
COLOUR = "colour-grid4-stride2"
SETS = (
    ("pooled-grid4-stride4",),
    (COLOUR,),
    (COLOUR, "magnitude-grid4-stride2"),
    (COLOUR, "gabor-grid4-stride2"),
    (COLOUR, "gabor-grid4"),
    (COLOUR, "gabor-grid4", "gabor-grid4-level1", "gabor-grid4-level2", "gabor-grid2-level3"),
)


def features(bench: Bench) -> None:
    data = bench.open("cifar10", "train")
    rows = np.arange(FIT + HELD_OUT)
    images, labels = data.load(SIZE, rows), data.labels[rows]
    heading("Features", "Bytes", "Cycles", "Linear accuracy", "Error, mean / most")
    for names in SETS:
        found = golden.extract(images, names)
        exact = reference.extract(images[:COMPARED], names)
        error = np.concatenate([abs(found[n][:COMPARED] - exact[n]).ravel() for n in names])
        x = np.hstack([values.reshape(len(images), -1) for values in found.values()])
        linear = make_pipeline(StandardScaler(), RidgeClassifier(100))
        linear.fit(x[:FIT].astype(np.float32), labels[:FIT])
        cycles = sum(Feature.parse(name).events(SIZE).cycles for name in names)
        row(
            ", ".join(f"`{name}`" for name in names),
            x.shape[1],
            f"{cycles:,}",
            f"{linear.score(x[FIT:], labels[FIT:]):.1%}",
            f"{error.mean():.2f} / {error.max():.1f}",
        )


if __name__ == "__main__":
    main(features)
