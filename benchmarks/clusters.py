"""Two-core engines on loopback, with no dashboard, for the benchmarks and the tests."""

import os
import sys
from contextlib import contextmanager
from unittest.mock import patch


@contextmanager
def local_dask():
    from dask.distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        protocol="tcp://",
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, Client(cluster) as client:
        yield client


def spark_environment():
    """Java resolves host names from the hosts file alone, and workers run this Python."""
    return os.environ | {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "JAVA_TOOL_OPTIONS": "-Djava.net.preferIPv4Stack=true -Djdk.net.hosts.file=/etc/hosts",
        "PYSPARK_PYTHON": sys.executable,
    }


@contextmanager
def local_spark():
    """A task gets two attempts."""
    from pyspark.sql import SparkSession

    options = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    builder = SparkSession.builder.master("local[2,2]").config(map=options)
    with patch.dict(os.environ, spark_environment()), builder.getOrCreate() as session:
        yield session
