"""One decoder per library. Each is imported only when a file needs it."""
