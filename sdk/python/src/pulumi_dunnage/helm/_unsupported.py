from typing import Any

import pulumi


def refuse_if_set(value: Any, option: str, instead: str) -> Any:
    """Gives what to put among a component's inputs, so that an Output is judged too."""
    if isinstance(value, pulumi.Output):
        return value.apply(lambda known: refuse_if_set(known, option, instead))
    if value:
        raise pulumi.RunError(f"dunnage does not support the chart option `{option}`: {instead}")
    return None


def refuse_verification(verify: Any) -> Any:
    return refuse_if_set(verify, "verify", "run `helm pull --verify`, and give the archive's path")
