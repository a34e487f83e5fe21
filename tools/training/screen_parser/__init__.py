"""Training of the screen parser and of the element classifier that confirms its candidates."""
