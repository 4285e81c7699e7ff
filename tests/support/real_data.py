"""Public genomes that are kept beside the checkout. Tests on them skip when they are absent."""

from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"

needs_real_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real genomes are absent")
