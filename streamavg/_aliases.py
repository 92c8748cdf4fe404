"""The first release's pickles name private modules that have moved. These names still find them."""

import sys
from importlib import import_module

_MOVED = {
    "_explain": "_confusion.explain",
    "_formulas": "_confusion.formulas",
    "_intervals": "_confusion.intervals",
    "_page": "_display.page",
    "_report": "_display.report",
}

for _old, _new in _MOVED.items():
    sys.modules[f"streamavg.{_old}"] = import_module(f"streamavg.{_new}")
