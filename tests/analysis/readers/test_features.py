import gzip
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.base.errors import CapLensError
from analysis.readers.features import open_features
from tests.analysis.readers.feature_files import bottom_up_row

VECTORS = np.random.default_rng(0).random((3, 12), dtype=np.float32)
ROWS = bottom_up_row(391895, VECTORS) + bottom_up_row(42, VECTORS[:2])


def opened(folder, text=None):
    if text is not None:
        (folder / "features.tsv").write_bytes(text.encode())
    return open_features([folder], folder / "cache")


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "\ufeff" + ROWS.replace("\n", "\r\n\r\n"),
        "Image_ID\timage_w\timage_h\tnum_boxes\tboxes\tfeatures\n" + ROWS.rstrip(),
        ROWS.replace("391895", "COCO_val2014_000000391895.jpg"),
    ],
)
def test_rows_are_read_by_image_in_any_order(tmp_path, text):
    for files in opened(tmp_path, text), opened(tmp_path):  # The second uses the stored index.
        assert files.identity == "bottom-up files, 12 wide"
        np.testing.assert_array_equal(files.read("42").vectors, VECTORS[:2])
        np.testing.assert_array_equal(files.read("391895").vectors, VECTORS)
        assert files.read("42").boxes.tolist() == [[0, 0, 0.5, 1]] * 2


@given(st.integers(2, len(ROWS.splitlines()[1])))
def test_a_row_cut_anywhere_is_refused_by_line(tmp_path_factory, cut):
    with pytest.raises(CapLensError, match=r"features\.tsv, line 2, .*cut short"):
        opened(tmp_path_factory.mktemp("cut"), ROWS[:-cut])


def test_another_width_a_nan_a_missing_image_and_a_gzip_are_named(tmp_path):
    with pytest.raises(CapLensError, match="line 3, has features 8 wide for image 7, where the first row's are 12"):
        opened(tmp_path, ROWS + bottom_up_row(7, VECTORS[:, :8]))
    with pytest.raises(CapLensError, match="line 3, has a NaN"):
        opened(tmp_path, ROWS + bottom_up_row(7, VECTORS * np.nan))
    files = opened(tmp_path, ROWS + bottom_up_row(7, VECTORS))
    with pytest.raises(CapLensError, match="no features for 1 record of 2, such as '8'"):
        files.require(["7", "8"])
    (tmp_path / "more.tsv").write_text(bottom_up_row(42, VECTORS[:, :8]))
    with pytest.raises(CapLensError, match=r"more\.tsv is 8 wide"):
        opened(tmp_path)
    (tmp_path / "features.tsv").write_bytes(gzip.compress(ROWS.encode()))
    with pytest.raises(CapLensError, match="Unpack it first"):
        opened(tmp_path)


def test_memory_does_not_grow_with_the_file(tmp_path):
    row = bottom_up_row("ID", np.ones((36, 2048)))
    (tmp_path / "features.tsv").write_text("".join(row.replace("ID", str(number), 1) for number in range(60)))
    tracemalloc.start()
    files = opened(tmp_path)
    assert all(files.read(image_id).vectors.shape == (36, 2048) for image_id in files.places)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * len(row)


def test_a_folder_of_arrays_needs_its_boxes_and_loads_no_pickle(tmp_path):
    for name in ("cocobu_att", "cocobu_box"):
        (tmp_path / name).mkdir()
    np.savez_compressed(tmp_path / "cocobu_att/9.npz", feat=VECTORS)
    with pytest.raises(CapLensError, match=r"cocobu_box/9\.npy"):
        opened(tmp_path)
    np.save(tmp_path / "cocobu_box/9.npy", [[0, 0, 200, 100], [100, 0, 200, 50], [0, 0, 50, 50]])
    found = opened(tmp_path).read("9")
    assert (found.boxes[1].tolist(), found.vectors.tolist()) == ([0.5, 0, 1, 0.5], VECTORS.tolist())
    np.savez(tmp_path / "cocobu_att/9.npz", feat=np.array([{}]))
    with pytest.raises(CapLensError, match="no NumPy array of numbers"):
        opened(tmp_path / "cocobu_att")


def test_clips_are_regions_along_time(tmp_path):
    np.save(tmp_path / "-a_000001_000011.npy", VECTORS[None, :2])
    np.save(tmp_path / "b.npy", VECTORS[None, :, :5])
    files = opened(tmp_path)
    assert files.read("-a_000001_000011").boxes.tolist() == [[0, 0, 0.5, 1], [0.5, 0, 1, 1]]
    with pytest.raises(CapLensError, match=r"b\.npy has features 5 wide"):
        files.read("b")


def test_the_official_folder_is_read_with_its_numbered_training_files(tmp_path):
    names = ["karpathy_train.tsv.0", "karpathy_train.tsv.1", "karpathy_val.tsv", "KARPATHY_TEST.TSV"]
    for number, name in enumerate(names):
        (tmp_path / name).write_text(bottom_up_row(number, np.ones((2, 4))))
    (tmp_path / "karpathy_train.tsv.0.md5").write_text("no features")
    assert sorted(opened(tmp_path).places) == ["0", "1", "2", "3"]
