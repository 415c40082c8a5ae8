"""Labelled posts, from the public corpora or the user's own file, in fixed splits."""
