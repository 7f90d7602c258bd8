import numpy as np

from tangency.packing import pack_sparse, unpack_sparse


def test_mostly_zero_arrays_shrink_and_come_back_to_the_bit():
    rng = np.random.default_rng(0)
    sparse = rng.normal(size=(7, 11, 301)) * (rng.random((7, 11, 301)) < 0.05) + 0.0
    sparse[0, 0, :3] = -0.0, np.nan, np.inf
    arrays = {
        "sparse": sparse,
        "strided": sparse.T[::-1],
        "dense": rng.normal(size=10_001),
        "flags": np.arange(3),
    }
    found = unpack_sparse(pack_sparse(arrays))
    assert found.keys() == arrays.keys()
    for name, array in arrays.items():
        assert (found[name].shape, found[name].tobytes()) == (array.shape, array.tobytes())
    assert len(pack_sparse({"sparse": sparse})) < sparse.nbytes / 10
