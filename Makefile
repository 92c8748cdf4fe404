# Every target makes what it needs: a virtual environment in .venv, and the compiled modules.

PYTHON ?= python3
TORCH ?= torch==2.13.0

RUN := .venv/bin/python
INSTALL := $(RUN) -m pip install --quiet
CORE := setup.py $(shell find streamavg -name '*.pyx' -o -name '*.px[di]')
PYTEST := -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal
HEAVY := tests/heavy

.PHONY: demo test test-all test-minimum lint sanitize wheels bench clean

demo: .venv/with-core .venv/with-demo
	$(RUN) examples/demo.py

test: .venv/with-core .venv/with-test
	$(RUN) $(PYTEST) --ignore=$(HEAVY)

# Dask, Spark (which needs Java) and PyTorch. A missing engine is a failure here, not a skip.
test-all: test .venv/with-heavy
	$(RUN) -m pytest $(HEAVY)

# The library's and the command's tests, on a copy that is built and run with every requirement at
# the minimum that pyproject.toml declares. The oldest numpy needs Python 3.11 or 3.12.
MINIMUM := build/minimum
MINIMUM_TESTS ?= tests/library tests/cli
MINIMUM_INSTALL := $(MINIMUM)/venv/bin/python -m pip install --quiet --constraint $(MINIMUM)/pins.txt
test-minimum: $(MINIMUM)/with-core
	rm -rf $(MINIMUM)/tests && cp -r tests docs pyproject.toml $(MINIMUM)
	cd $(MINIMUM) && venv/bin/python $(PYTEST) $(MINIMUM_TESTS)

$(MINIMUM)/with-core: $(MINIMUM)/pins.txt $(CORE) $(shell find streamavg -name '*.py')
	rm -rf $(MINIMUM)/streamavg && cp -rp streamavg setup.py pyproject.toml README.md LICENSE $(MINIMUM)
	find $(MINIMUM)/streamavg -name '*.so' -delete
	$(MINIMUM_INSTALL) --no-build-isolation --editable "./$(MINIMUM)[cli]"
	touch $@

$(MINIMUM)/pins.txt: pyproject.toml
	rm -rf $(MINIMUM) && $(PYTHON) -m venv $(MINIMUM)/venv
	$(MINIMUM)/venv/bin/python -m pip install --quiet "pip>=25.1"
	grep -oE '"[[:alnum:]_-]+>=[0-9.]+"' pyproject.toml | tr -d '"' | sed 's/>=/==/' > $@
	$(MINIMUM_INSTALL) --group library-test Cython matplotlib setuptools || { rm $@; exit 1; }

lint: .venv/with-core .venv/with-test
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy

bench: .venv/with-core .venv/with-test .venv/with-heavy .venv/with-bench
	$(RUN) -m benchmarks $(SECTIONS)

# The library's tests on a copy whose core is built with AddressSanitizer and UBSan (gcc, Linux).
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
sanitize: .venv/with-test
	rm -rf build/sanitize && mkdir -p build/sanitize
	cp -r streamavg tests setup.py pyproject.toml README.md LICENSE build/sanitize
	find build/sanitize -name '*.so' -delete
	cd build/sanitize && CFLAGS="$(SANITIZERS)" LDFLAGS="$(SANITIZERS)" \
	  ../../$(RUN) setup.py --quiet build_ext --inplace
	cd build/sanitize && PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
	  LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	  ../../$(RUN) $(PYTEST) --capture=sys tests/library

# Build a wheel from the sdist for each of these Pythons and test it; then each extra alone.
PYTHONS ?= python3.11 python3.12 python3.13 python3.14
wheels:
	TORCH="$(TORCH)" tests/check_wheels.sh $(PYTHONS)

clean:
	rm -rf .venv build dist *.egg-info $(shell find streamavg -name '*.so')

.venv/with-pip:
	$(PYTHON) -m venv .venv
	$(INSTALL) "pip>=25.1"
	touch $@

.venv/with-core: .venv/with-pip pyproject.toml $(CORE)
	$(INSTALL) --editable .
	touch $@

.venv/with-heavy: .venv/with-pip pyproject.toml
	$(INSTALL) --group heavy "$(TORCH)"
	touch $@

.venv/with-%: .venv/with-pip pyproject.toml
	$(INSTALL) --group $*
	touch $@
