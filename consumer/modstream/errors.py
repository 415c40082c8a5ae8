"""Errors that the command line shows as one message, without a traceback."""


class ModstreamError(Exception):
    """A failure whose message says what happened and what to do. It never holds a post's text."""

    exit_status = 1


class UserError(ModstreamError):
    """A mistake that the user can mend: a setting, a file, a missing topic or device."""

    exit_status = 2
