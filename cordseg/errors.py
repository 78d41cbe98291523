"""The one error that users are meant to see."""


class RefusedError(Exception):
    """The input cannot be used. The message is a plain sentence that names the cause and, if there is one, the fix."""
