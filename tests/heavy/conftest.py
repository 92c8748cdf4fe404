"""The tools stay offline and report nothing. They read these when they are imported."""

import os

os.environ.update(
    DO_NOT_TRACK="true",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_OFFLINE="1",
    MLFLOW_DISABLE_TELEMETRY="true",
)
