"""The errors that the API raises."""

from lanner_spec.errors import CheckError, InputError, LannerError, ToolError

__all__ = ["CheckError", "InputError", "LannerError", "ToolError"]
