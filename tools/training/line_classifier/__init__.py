"""Training of the network that tells text from icons, and calibrates line confidence."""
