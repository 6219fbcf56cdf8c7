"""Helm charts."""

from . import v3, v4

__all__ = ["v3", "v4"]
