#!/usr/bin/env bash
# Usage: tests/check_wheels.sh PYTHON...  (`make wheels` calls it from the top of a clone)
# Everything runs outside the checkout, so only what was packaged can be imported.
set -euo pipefail
top=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fresh() {  # a clean environment of the Python $1, with the rest installed
  "$1" -m venv --clear env
  env/bin/python -m pip install --quiet "pip>=25.1"
  env/bin/python -m pip install --quiet "${@:2}"
}

fresh "$1" build
rm -rf "$top/dist"
env/bin/python -m build --sdist --outdir "$top/dist" "$top" >/dev/null
tar -xzf "$top"/dist/*.tar.gz --strip-components=1 --wildcards '*/tests'
awk '/^```python/ {on = 1; next} on && /^```/ {exit} on' "$top/README.md" >first_example.py
tests=(--group "$top/pyproject.toml:library-test")

for python in "$@"; do
  echo "== the wheel for $python"
  fresh "$python" wheel
  env/bin/python -m pip wheel --quiet --no-deps --no-cache-dir -w "$top/dist" "$top"/dist/*.tar.gz
  built=$(ls -t "$top"/dist/*.whl | head -1)
  first=${first:-$built}
  env/bin/python -m pip install --quiet "$built"
  env/bin/python first_example.py >/dev/null
  env/bin/python -m pip install --quiet "${tests[@]}"
  env/bin/python -m pytest -q --numprocesses=auto tests/library | tail -n 15
done

echo "== an install from git"
fresh "$1" "git+file://$top"
env/bin/python first_example.py >/dev/null

python=$1
alone() {  # a clean environment with only the extra $1
  echo "== the extra [$1] alone"
  fresh "$python" "$first[$1]" "${@:2}"
}
printf 'y_true,y_pred\ncat,cat\ndog,cat\n' >pets.csv
alone cli
env/bin/streamavg score pets.csv
alone plot
env/bin/python -c "import first_example as e, streamavg.plot as p; p.classes(e.total).figure.savefig('a.png')"
alone river
env/bin/python "$top/examples/online_learning.py"
alone prometheus
env/bin/python -c "
import first_example, streamavg.prometheus
assert list(streamavg.prometheus.Collector(first_example.acc).collect())"
alone dask
env/bin/python -c "
import doctest, streamavg.engines.dask as engine
result = doctest.testmod(engine)
assert result.attempted and not result.failed"
alone spark
cp "$top/benchmarks/clusters.py" .
env/bin/python -c "
from clusters import local_spark
from streamavg.engines.spark import accumulate
with local_spark() as spark:
    frame = spark.createDataFrame([(1, 1, 3), (1, 0, 1)], ['y_true', 'y_pred', 'w'])
    assert accumulate(frame, w='w').accuracy() == 0.75"
alone torch "$TORCH"
env/bin/python -c "
import first_example, torch
from streamavg.engines.torch import all_merge
first_example.acc.update_many(torch.tensor([1, 2]), torch.tensor([1, 2]))
assert all_merge(first_example.acc).n == 3"
alone torchmetrics "$TORCH"
env/bin/python -c "
import doctest, streamavg.torchmetrics as adapter
result = doctest.testmod(adapter)
assert result.attempted and not result.failed"
