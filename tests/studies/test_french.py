import zipfile

import numpy as np
import pytest

from studies.french import FILES, li_samples
from tangency.errors import InputError
from tests.shared_data import SHARED, needs_shared

FRENCH = SHARED / "data" / "french"


@needs_shared
def test_the_samples_equal_those_built_independently():
    samples = li_samples(FRENCH)
    assert set(samples) == {path.stem for path in (SHARED / "data" / "li").glob("*.csv")}
    for name, table in samples.items():
        expected = np.loadtxt(SHARED / "data" / "li" / f"{name}.csv", str, delimiter=",")
        assert list(table.assets) == expected[0, 1:].tolist()
        assert table.dates.astype(str).tolist() == expected[1:, 0].tolist()
        # The files are rounded to eight decimals.
        np.testing.assert_allclose(table.values, expected[1:, 1:].astype(float), rtol=0, atol=5e-9)


@needs_shared
def test_the_files_may_still_be_zipped(tmp_path):
    for stem in FILES.values():
        with zipfile.ZipFile(tmp_path / f"{stem}_CSV.zip", "w") as archive:
            archive.write(FRENCH / f"{stem}.csv", f"{stem}.CSV")
    np.testing.assert_equal(li_samples(tmp_path)["industry"].values, li_samples(FRENCH)["industry"].values)


def test_missing_files_are_all_named(tmp_path):
    with pytest.raises(InputError) as caught:
        li_samples(tmp_path)
    assert all(stem in str(caught.value) for stem in FILES.values())


def test_a_file_of_another_frequency_is_refused(tmp_path):
    for stem in FILES.values():
        (tmp_path / f"{stem}.csv").write_text(",A\n20161229,0.1\n20161230,0.2\n")
    with pytest.raises(InputError, match="monthly"):
        li_samples(tmp_path)
