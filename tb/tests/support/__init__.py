"""Inputs and helpers that tests in several folders share."""
