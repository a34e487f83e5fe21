"""Recordings as timelines. `debouncing` decides when to read, `tracking` what to read, and `engine` orders both."""
