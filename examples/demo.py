"""Score a model as it learns an imbalanced stream, put error bars on it, and merge shards exactly.

The stream is Yeast (Elisseeff and Weston, 2002), which river installs: 2,417 genes, each with some
of 14 functions. The commonest function is fifty times as frequent as the rarest.
"""

from concurrent.futures import ProcessPoolExecutor

from river import datasets, linear_model, preprocessing

from streamavg import Accumulator, dumps, merge


def learn():
    """Predict each gene's functions, then learn from it. Returns the counts and the log."""
    scaler, models = preprocessing.StandardScaler(), {}
    acc, log = Accumulator(multilabel=True, units=True), []
    print("samples  macro-F1  micro-F1")
    for gene, (features, functions) in enumerate(datasets.Yeast()):
        scaler.learn_one(features)
        features = scaler.transform_one(features)
        prediction = {name for name, model in models.items() if model.predict_one(features)}
        for name, present in functions.items():
            models.setdefault(name, linear_model.LogisticRegression()).learn_one(features, present)
        acc.update(functions, prediction, unit=gene)
        log.append((gene, functions, prediction))
        if acc.n % 400 == 0:
            print(f"{acc.n:7}  {acc.f1('macro'):8.4f}  {acc.f1('micro'):8.4f}")
    return acc, log


def count(shard):
    genes, truths, predictions = map(list, zip(*shard, strict=True))
    acc = Accumulator(multilabel=True, units=True)
    acc.update_many(truths, predictions, unit=genes)
    return acc


if __name__ == "__main__":
    acc, log = learn()
    print(f"\n{acc.report()}\n\nWhy do macro and micro differ?\n{acc.explain()}\n")

    print("How sure are they? With 95% intervals, taking each gene as sampled independently:")
    print(f"macro-F1 {acc.interval('f1_macro'):.3f}\nmicro-F1 {acc.interval('f1_micro'):.3f}\n")

    print("The same predictions, in three uneven shards, counted in three processes:")
    shards = [log[:20], log[20:400], log[400:]]
    with ProcessPoolExecutor(len(shards)) as pool:
        states = list(pool.map(count, shards))
    for number, state in enumerate(states, 1):
        print(f"shard {number}: {state.n:5} samples, macro-F1 {state.f1('macro'):.4f}")
    total = merge(states)
    print(f"merged:  {total.n:5} samples, macro-F1 {total.f1('macro'):.4f}")
    print("The merged state is the live one, byte for byte:", dumps(total) == dumps(acc))
