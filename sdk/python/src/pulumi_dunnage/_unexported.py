"""The names that this package needs and Pulumi does not export. No other module imports any."""

from pulumi.runtime.mocks import MockMonitor
from pulumi.runtime.settings import get_monitor


def is_mocked() -> bool:
    """Whether no engine is running, as in a unit test.

    Pulumi has no public way to ask. Its public calls would go to the user's mocks, which may record or refuse them.
    """
    return isinstance(get_monitor(), MockMonitor | None)
