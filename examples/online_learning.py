"""river's own evaluation loop, with one import changed."""

from river import datasets, evaluate, naive_bayes

from streamavg.river import MacroF1, MicroF1

macro, micro = MacroF1(), MicroF1()
evaluate.progressive_val_score(datasets.ImageSegments(), naive_bayes.GaussianNB(), macro + micro)

print(macro, micro, sep="\n")
for true, predicted, times in macro.accumulator.confusions(top=3):
    print(f"{true} was taken for {predicted} {times} times")
