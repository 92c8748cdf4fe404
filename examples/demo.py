"""Score a model as it learns, then show that shards merge to the very same state."""

from concurrent.futures import ProcessPoolExecutor

from river import datasets, naive_bayes

from streamavg import Accumulator, dumps, merge


def learn():
    """Predict each image segment's class, then learn from it. Returns the counts and the log."""
    model, acc, log = naive_bayes.GaussianNB(), Accumulator(), []
    print("samples  macro-F1  micro-F1")
    for x, y in datasets.ImageSegments():
        prediction = model.predict_one(x)
        model.learn_one(x, y)
        acc.update(y, prediction)
        log.append((y, prediction))
        if acc.n % 330 == 0:
            print(f"{acc.n:7}  {acc.f1('macro'):8.4f}  {acc.f1('micro'):8.4f}")
    return acc, log


def count(shard):
    acc = Accumulator()
    acc.update_many([y for y, _ in shard], [prediction for _, prediction in shard])
    return acc


if __name__ == "__main__":
    acc, log = learn()
    print(f"\n{acc.report()}\n")

    print("The same predictions, sorted by class and counted in three processes.")
    print("Each meets other classes, so no mean of their scores would be right.")
    log.sort(key=lambda sample: sample[0])
    shards = [log[:100], log[100:1000], log[1000:]]
    with ProcessPoolExecutor(len(shards)) as pool:
        states = list(pool.map(count, shards))
    for number, state in enumerate(states, 1):
        print(f"shard {number}: {state.n:5} samples, macro-F1 {state.f1('macro'):.4f}")
    total = merge(states)
    print(f"merged:  {total.n:5} samples, macro-F1 {total.f1('macro'):.4f}")
    print("The same state as the live one, byte for byte:", dumps(total) == dumps(acc))
