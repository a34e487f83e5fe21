"""Image comparison: two images in, a verdict and a list of changes out. `engine` runs the stages in order."""

VERSION = 5  # part of every cache key: increment it when the same pixels can give different changes
