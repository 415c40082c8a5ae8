"""Texts in, scores out. Nothing here knows of Kafka or of thresholds."""

import os

# ONNX Runtime reports to Microsoft unless this is set before it loads; its API switch can come too late.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
