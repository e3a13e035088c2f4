"""What the shared libraries show to the programs that load them."""

import pytest
from library_support import declared_in, exported_by


@pytest.mark.parametrize(
    ("library", "headers"), [("liblinnet", ["linnet.h"]), ("liblinnet_compiler", ["linnet.h", "compiler.h"])]
)
def test_the_headers_are_all_that_is_exported(build, library, headers):
    assert exported_by(build / "lib" / f"{library}.so") == declared_in(*headers)
