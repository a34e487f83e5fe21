"""The `explain_local_changes` stage: edits of one labeled object, verified on the exact pixels of a lossless pair."""
