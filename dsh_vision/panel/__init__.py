"""The panel: a web page in `static/`, and its HTTP API."""
