# `python3 -m dev generate` writes this file.
from typing import Any

from . import v1 as v1
from . import v1alpha1 as v1alpha1
from . import v1beta1 as v1beta1

def __getattr__(name: str) -> Any: ...
