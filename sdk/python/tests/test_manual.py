"""The manual's examples run."""

import re
from pathlib import Path

from harness import Stack

MANUAL = Path(__file__).parents[3] / "docs" / "pulumi.md"


def test_the_examples_make_one_program(stack: Stack) -> None:
    examples = re.findall(r"^```python\n(.*?)^```", MANUAL.read_text(), re.DOTALL | re.MULTILINE)
    (stack.folder / "__main__.py").write_text("\n".join(examples))
    stack.up()
    outputs = stack.outputs()
    assert outputs["port"] == 80
    assert stack.kubectl("get", "deployment", "shop", "-oname", "-n", outputs["namespace"]) == "deployment.apps/shop\n"
