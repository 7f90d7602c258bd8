"""Third-party data and published figures, which live beside the checkout and are not ours to ship."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the third-party data is not beside the checkout"
)
