import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import Stack


@pytest.fixture
def bare_stack(tmp_path: Path) -> Iterator[Stack]:
    """An empty stack, whose namespace is for its program to create."""
    yield Stack(tmp_path, f"pulumi-{secrets.token_hex(4)}")
    # pytest keeps the folder, and a debug build of the plugin is large.
    shutil.rmtree(tmp_path / "home" / "plugins", ignore_errors=True)


@pytest.fixture
def stack(bare_stack: Stack) -> Stack:
    bare_stack.kubectl("create", "namespace", bare_stack.namespace)
    return bare_stack
