"""Test, then train: score each mini-batch before scikit-learn's `partial_fit` sees it."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.naive_bayes import MultinomialNB

from streamavg import Accumulator

X, y = load_digits(return_X_y=True)
first, *batches = np.array_split(np.arange(len(y)), 30)
model = MultinomialNB().partial_fit(X[first], y[first], classes=range(10))

acc = Accumulator()
for number, rows in enumerate(batches, 1):
    acc.update_scores(y[rows], model.predict_proba(X[rows]), classes=model.classes_)
    model.partial_fit(X[rows], y[rows])
    if number % 10 == 0:
        print(f"after {acc.n} samples: macro-F1 {acc.f1('macro'):.4f}")
print(acc.report())
