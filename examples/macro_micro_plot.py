"""Draw the README's picture: python examples/macro_micro_plot.py [FILE]

A model learns the 14 labels of river's Yeast stream, predicting each sample before it learns it.
Needs the extras [plot] and [river].
"""

import sys

from matplotlib import pyplot
from river import datasets, linear_model, multioutput, optim

from streamavg import Accumulator, plot

model = multioutput.PerOutputClassifier(linear_model.LogisticRegression(optim.SGD(0.5)))
acc, snapshots = Accumulator(multilabel=True), {}
for x, y in datasets.Yeast():
    acc.update(y, model.predict_one(x))
    model.learn_one(x, y)
    if acc.n % 50 == 0:
        snapshots[acc.n] = acc.counts()
print(acc.explain())

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
plot.curve(snapshots, ax=left).set_xlabel("samples")
plot.classes(acc, ax=right)
figure.suptitle("Macro trails micro, because the small classes do worse")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "macro-micro.png", dpi=90)
