"""The `classify_changes` stage: determine the kind of each difference."""
