"""The mean of each fold's F1 (macro), against the F1 of the pooled folds (micro)."""

from sklearn.datasets import load_digits
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB

from streamavg import Grouped

X, y = load_digits(return_X_y=True)
folds = Grouped()
for fold, (train, test) in enumerate(KFold(5).split(X)):
    folds.update_many(fold, y[test], GaussianNB().fit(X[train], y[train]).predict(X[test]))

print(folds.report())
eights = folds.tasks(pos_label=8)
print(f"F1 of the digit 8: mean of folds {eights.f1('macro'):.4f}, pooled {eights.f1('micro'):.4f}")
