"""The fixture that pytest finds wherever this package is installed."""

from collections.abc import Iterator

import pytest

from ._local import LocalPostOffice


@pytest.fixture
def local_post_office() -> Iterator[LocalPostOffice]:
    """A real post office with an empty database, for this test alone."""
    with LocalPostOffice() as local:
        yield local
