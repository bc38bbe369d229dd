"""Lanner's Python API: one typed function per command. See docs/python.md.

`__init__.pyi` lists the names. Each is imported when first used, so that the command line starts
quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
