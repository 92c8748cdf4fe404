"""Results and river metrics that the first release pickled still open, whole."""

import pickle

import pytest

from tests.library.stored_results import GOLDEN, feed, results, river_metrics


def unpickled(name):
    return pickle.loads((GOLDEN / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", ["report", "report-labels", "report-multilabel"])
def test_a_report(name):
    pytest.importorskip("numpy", "1.26.1")  # the first that opens the arrays of numpy 2
    loaded, original = unpickled(name), results()[name]
    assert type(loaded) is type(original)
    assert loaded.to_dict() == original.to_dict()
    assert (repr(loaded), loaded._repr_html_()) == (repr(original), original._repr_html_())


@pytest.mark.parametrize("name", ["explanation", "interval"])
def test_a_result_with_fields(name):
    loaded, original = unpickled(name), results()[name]
    assert loaded == original
    assert repr(loaded) == repr(original)


def test_river_metrics_open_and_go_on():
    pytest.importorskip("river")
    loaded, originals = unpickled("river"), river_metrics()
    assert len(loaded) == 27
    for name, metric in loaded.items():
        original = originals[name]
        assert type(metric) is type(original)
        assert metric.get() == pytest.approx(original.get(), rel=1e-12), name
        assert feed(metric).get() == pytest.approx(feed(original).get(), rel=1e-12), name
        assert metric.clone()._get_params() == original._get_params()
