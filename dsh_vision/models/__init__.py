"""Neural network weights: `registry` locates and hashes them, and `session` loads them."""

import os

# onnxruntime sends usage telemetry unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
