"""Writes records to Onset, and runs workers. The module `types` has the shapes of the API's replies."""

from ._client import Client, Reference
from ._errors import FinalError, OnsetError, RetryAfterError, UnreachableError
from ._worker import Handler
from .types import Item

__all__ = ["Client", "FinalError", "Handler", "Item", "OnsetError", "Reference", "RetryAfterError", "UnreachableError"]
