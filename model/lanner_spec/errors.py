"""The errors that users see as one line, with no traceback."""


class LannerError(Exception):
    """A failure whose message names the cause in one line."""

    exit_code = 2


class InputError(LannerError):
    """Bad input or usage."""


class Misfit(InputError):
    """A model needs more than a build has."""


class ToolError(LannerError):
    """An outside tool is missing, or failed."""


class CheckError(LannerError):
    """A check ran and did not pass."""

    exit_code = 1
