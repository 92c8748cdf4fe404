"""Multilabel learning on river's Yeast stream, where a sample is a `{label: bool}` dict."""

from river import datasets, linear_model, multioutput, preprocessing

from streamavg import Accumulator

model = preprocessing.StandardScaler() | multioutput.ClassifierChain(
    linear_model.LogisticRegression()
)
acc = Accumulator(multilabel=True)
for x, y in datasets.Yeast().take(500):
    acc.update(y, model.predict_one(x))
    model.learn_one(x, y)

print(acc.report())
print(f"Hamming loss {acc.hamming_loss():.4f}, exact matches {acc.accuracy():.4f}")
