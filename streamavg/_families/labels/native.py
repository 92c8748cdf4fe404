"""The old home of the compiled names."""

from streamavg._core.vocabulary import BLANK
from streamavg._families.labels.arithmetic import Read, factors_of
from streamavg._families.labels.count_store import CountStore
from streamavg._families.labels.fast_path import FastMetric
from streamavg._families.labels.labelled_store import LabelledStore

__all__ = ["BLANK", "CountStore", "FastMetric", "LabelledStore", "Read", "factors_of"]
