"""The folder that serves a model offline."""
