"""Pick an alarm threshold on river's Shuttle stream, in which 7% of the readings are anomalies.

A missed anomaly costs far more than a false alarm, so 0.5 is not the threshold that we want. Each
threshold is picked on one part of the stream, and judged on the part that follows.
"""

from river import datasets, linear_model, preprocessing

from streamavg import ScoreAccumulator

model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
tuning, later = ScoreAccumulator(), ScoreAccumulator()
for i, (x, y) in enumerate(datasets.Shuttle().take(8000)):
    if i >= 1000:  # the model first has to learn
        (tuning if i < 4500 else later).update(y, model.predict_proba_one(x)[True])
    model.learn_one(x, y)

print(tuning.report(target_names={1: "anomaly"}), "", sep="\n")
print(f"{'On the later part:':30}threshold  precision  recall")
for goal, threshold in {
    "no tuning": 0.5,
    "best F1": tuning.best_threshold("f1"),
    "best recall at 80% precision": tuning.best_threshold("recall", min_precision=0.8),
    "best precision at 98% recall": tuning.best_threshold("precision", min_recall=0.98),
}.items():
    counts = later.at(threshold)
    precision, recall = counts.precision("binary"), counts.recall("binary")
    print(f"{goal:30}{threshold:9.4f}{precision:11.3f}{recall:8.3f}")
