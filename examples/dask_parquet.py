"""Score a folder of Parquet shards on Dask. Needs `pip install ".[dask,river]"`."""

import tempfile
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
from dask.distributed import Client, LocalCluster

from streamavg import Accumulator
from streamavg.engines.dask import accumulate


def predictions():
    """A model's guess at each image segment, made before it learns from that segment."""
    from river import datasets, naive_bayes  # here, since each worker imports this file

    model, rows = naive_bayes.GaussianNB(), []
    for x, y in datasets.ImageSegments():
        rows.append({"y_true": y, "y_pred": model.predict_one(x)})
        model.learn_one(x, y)
    return pd.DataFrame(rows)


def main(folder):
    rows = predictions()
    for start in range(0, len(rows), 300):
        rows[start : start + 300].to_parquet(folder / f"shard-{start}.parquet")

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, Client(cluster):  # on a real cluster: with Client("tcp://SCHEDULER:8786"):
        total = accumulate(dd.read_parquet(folder))

    alone = Accumulator()
    alone.update_many(rows.y_true, rows.y_pred)
    print(total.report())
    print(f"{total.n:,} rows, the same state as one process: {total == alone}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
