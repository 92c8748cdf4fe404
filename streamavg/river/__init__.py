"""Metrics that drop into river: `from streamavg.river import MacroF1`.

>>> metric = MacroF1()
>>> metric.update("cat", "cat")
>>> metric.update_many(["dog", "dog"], ["dog", "cat"])
>>> metric
MacroF1: 66.67%
"""

from streamavg.river._labels import (
    F1,
    MCC,
    Accuracy,
    BalancedAccuracy,
    CohenKappa,
    FBeta,
    Jaccard,
    MacroF1,
    MacroFBeta,
    MacroJaccard,
    MacroPrecision,
    MacroRecall,
    MicroF1,
    MicroFBeta,
    MicroJaccard,
    MicroPrecision,
    MicroRecall,
    Precision,
    Recall,
    WeightedF1,
    WeightedFBeta,
    WeightedJaccard,
    WeightedPrecision,
    WeightedRecall,
)
from streamavg.river._scores import (
    ROCAUC,
    CrossEntropy,
    LogLoss,
    MacroROCAUC,
    RollingPRAUC,
    RollingROCAUC,
)

__all__ = [
    "F1",
    "MCC",
    "ROCAUC",
    "Accuracy",
    "BalancedAccuracy",
    "CohenKappa",
    "CrossEntropy",
    "FBeta",
    "Jaccard",
    "LogLoss",
    "MacroF1",
    "MacroFBeta",
    "MacroJaccard",
    "MacroPrecision",
    "MacroROCAUC",
    "MacroRecall",
    "MicroF1",
    "MicroFBeta",
    "MicroJaccard",
    "MicroPrecision",
    "MicroRecall",
    "Precision",
    "Recall",
    "RollingPRAUC",
    "RollingROCAUC",
    "WeightedF1",
    "WeightedFBeta",
    "WeightedJaccard",
    "WeightedPrecision",
    "WeightedRecall",
]
