# `python3 -m dev generate` writes this file.
from typing import Any

from . import v1 as v1
from . import v2 as v2

def __getattr__(name: str) -> Any: ...
