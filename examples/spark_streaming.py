"""Score a Spark stream exactly once, through a crash and a restart.

Needs Java and `pip install ".[spark,river]"`.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from pyspark.errors import StreamingQueryException
from pyspark.sql import SparkSession
from river import datasets, naive_bayes

from streamavg import Accumulator, Ledger, load, save
from streamavg.engines.spark import accumulate


def write_predictions(inbox):
    """Files of a model's guesses at image segments. Returns what one process counts."""
    model, alone = naive_bayes.GaussianNB(), Accumulator()
    inbox.mkdir()
    for i, (x, y) in enumerate(datasets.ImageSegments()):
        guess = model.predict_one(x)
        model.learn_one(x, y)
        alone.update(y, guess)
        with open(inbox / f"{i // 800}.jsonl", "a") as file:
            print(json.dumps({"y_true": y, "y_pred": guess}), file=file)
    return alone


def run(spark, folder, crash_at=None):
    """Count the files that have arrived, going on from the saved ledger and Spark's checkpoint."""
    path = folder / "ledger.json"
    ledger = load(path) if path.exists() else Ledger()

    def count(batch, batch_id):
        ledger.put(batch_id, accumulate(batch))  # a replayed batch has the same id
        save(ledger, path)
        print(f"batch {batch_id}: {ledger.total().n:,} rows so far")
        if batch_id == crash_at:
            raise RuntimeError("a staged crash: the ledger has this batch, but Spark does not know")

    reader = spark.readStream.schema("y_true string, y_pred string").option("maxFilesPerTrigger", 1)
    writer = reader.json(str(folder / "inbox")).writeStream.foreachBatch(count)
    writer = writer.option("checkpointLocation", str(folder / "checkpoint"))
    writer.trigger(availableNow=True).start().awaitTermination()


def main(folder):
    alone = write_predictions(folder / "inbox")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    local = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",  # or the staged crash fills the screen
    }
    # On a real cluster, drop the settings above: SparkSession.builder.master("spark://HOST:7077")
    with SparkSession.builder.config(map=local).getOrCreate() as spark:
        try:
            run(spark, folder, crash_at=1)
        except StreamingQueryException as error:
            if "a staged crash" not in str(error):
                raise
            print("crashed; restarting")
        run(spark, folder)

    total = load(folder / "ledger.json").total()
    print(total.report())
    print(f"{total.n:,} rows, the same state as one process: {total == alone}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
