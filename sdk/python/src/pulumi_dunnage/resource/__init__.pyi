# `python3 -m dev generate` writes this file.
from typing import Any

from . import v1 as v1
from . import v1alpha2 as v1alpha2
from . import v1alpha3 as v1alpha3
from . import v1beta1 as v1beta1
from . import v1beta2 as v1beta2

def __getattr__(name: str) -> Any: ...
