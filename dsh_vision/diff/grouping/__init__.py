"""The `group_changes` stage: merge change candidates into one change per edit."""
