"""Training of the two line recognizers: the screen recognizer and the script recognizer."""
