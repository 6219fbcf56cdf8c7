import secrets
from pathlib import Path

import pytest
from harness import Stack


@pytest.fixture
def bare_stack(tmp_path: Path) -> Stack:
    """An empty stack, whose namespace is for its program to create."""
    return Stack(tmp_path, f"pulumi-{secrets.token_hex(4)}")


@pytest.fixture
def stack(bare_stack: Stack) -> Stack:
    bare_stack.kubectl("create", "namespace", bare_stack.namespace)
    return bare_stack
