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
def local_spark(connect=False):
    """A task gets two attempts. With `connect`, it also serves `connect_client`, on a free port."""
    from pyspark.sql import SparkSession

    options = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    if connect:
        options |= {
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": "0",
        }
    builder = SparkSession.builder.master("local[2,2]").config(map=options)
    with patch.dict(os.environ, spark_environment()), builder.getOrCreate() as session:
        yield session


@contextmanager
def connect_client(server):
    """A Spark Connect session on the server of `local_spark(connect=True)`."""
    from pyspark.sql.connect.session import SparkSession

    package = server._jvm.org.apache.spark.sql.connect.service
    service = getattr(getattr(package, "SparkConnectService$"), "MODULE$")  # a Scala object
    client = SparkSession(f"sc://127.0.0.1:{service.localPort()}")
    try:
        # pyspark.sql.functions asks this which kind of session it serves.
        with patch.dict(os.environ, SPARK_CONNECT_MODE_ENABLED="1"):
            yield client
    finally:
        client.stop()
