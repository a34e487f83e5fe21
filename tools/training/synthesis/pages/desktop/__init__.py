"""Labelled sheets of desktop controls: Qt widgets, GTK theme assets and colour icon themes."""
