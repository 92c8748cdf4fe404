"""Two river models race on a real stream, and stop as soon as the winner is known."""

from river import datasets, linear_model, naive_bayes, preprocessing

from streamavg import Comparison

WARM_UP = 100  # samples; the first predictions say little about either model

baseline = naive_bayes.GaussianNB()
candidate = preprocessing.StandardScaler() | linear_model.SoftmaxRegression()
stream, race = datasets.ImageSegments(), Comparison()

for seen, (x, y) in enumerate(stream, 1):
    if seen > WARM_UP:
        race.update(y, baseline.predict_one(x), candidate.predict_one(x))
    baseline.learn_one(x, y)
    candidate.learn_one(x, y)
    if seen % 10 == 0 and race.difference("f1_macro").winner:  # look as often as you like
        break

# Both models go on learning, so the winner is the one that has been better so far.
print(f"Stopped after {seen:,} of {stream.n_samples:,} samples.")
print(race.difference("f1_macro"))
