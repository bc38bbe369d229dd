"""Lanner's Python API."""
