"""Data generation and training for the networks in `dsh_vision/models`. See docs/training.md."""
