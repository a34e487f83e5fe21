"""Labelled application screens, rendered by Chromium."""
