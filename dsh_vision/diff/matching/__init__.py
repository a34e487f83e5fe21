"""The `align_elements` stage: find the position of each element in the other image."""
