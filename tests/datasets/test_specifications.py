"""Files that follow their format's specification, or break it, in ways that were once misread."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import io, sparse

from replication import InputError, datasets

V = np.arange(1.0, 13).reshape(3, 4)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load_text(path, text, **options):
    path.write_text(text)
    return datasets.load(path, **options)


def test_a_first_line_that_may_be_a_header_is_pointed_out(tmp_path):
    data = load_text(tmp_path / "a.csv", "Symbol,1,10,100\nTP53,2,5,4\nBRCA1,3,1,7\nEGFR,9,2,2\n")
    assert "line 1 was taken as data" in data.summary("a.csv") and "--header" in data.summary("a.csv")
    assert "(3×" not in data.title and data.title == "a.csv (4×3)" and not data.real and not data.synthetic


@pytest.mark.parametrize("names", [["site", "depth"], [None, None]])
def test_every_level_of_a_parquet_index_is_a_label(names):
    pytest.importorskip("pyarrow")
    index = pd.MultiIndex.from_arrays([["a", "a", "b"], [10, 25, 10]], names=names)
    pd.DataFrame(V, index, list("wxyz")).to_parquet("a.parquet")
    data = datasets.load("a.parquet")
    assert (data.matrix == V).all() and data.row_labels == ("a / 10", "a / 25", "b / 10")


def test_every_page_of_a_tiff_is_a_column(tmp_path):
    pages = [Image.fromarray(np.full((2, 3), 10 * page, np.uint8)) for page in range(5)]
    pages[0].save("stack.tif", save_all=True, append_images=pages[1:])
    data = datasets.load(tmp_path)
    assert data.matrix[0].tolist() == [0, 10, 20, 30, 40] and data.column_labels[1] == "stack.tif, page 2"


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_strokes_on_a_transparent_ground_are_seen_against_white(tmp_path, mode):
    pixels = np.zeros((2, 2, len(mode)), np.uint8)
    pixels[0, :, -1] = 255, 51
    Image.fromarray(pixels).save("a.png")
    assert datasets.load(tmp_path).matrix.ravel() == pytest.approx([0, 204, 255, 255])


@pytest.fixture
def anndata():
    with pytest.importorskip("h5py").File("a.h5ad", "w") as file:
        for name, encoding in (("obs", "dataframe"), ("var", "dataframe"), ("layers", "dict")):
            file.create_group(name).attrs.update({"encoding-type": encoding, "_index": "_index"})
        file["obs/_index"], file["var/_index"] = list("wxyz"), list("abc")
        yield file


@pytest.mark.parametrize("name", ["mask", "codes", "indptr"])
def test_a_column_or_a_layer_of_anndata_may_have_any_name(anndata, name):
    anndata["X"], anndata[f"layers/{name}"], anndata[f"obs/{name}"] = V.T, 2 * V.T, np.arange(4)
    anndata.close()
    assert datasets.load("a.h5ad").column_labels == tuple("wxyz")
    assert (datasets.load("a.h5ad", variable=f"layers.{name}").matrix == 2 * V).all()
    with pytest.raises(InputError, match=r"has no array 'raw\.X'"):
        datasets.load("a.h5ad", variable="raw.X")


def test_a_scaled_anndata_matrix_points_to_the_counts(anndata):
    anndata["X"], anndata["raw/X"], anndata["layers/counts"] = V.T - 5, V.T, V.T
    anndata.close()
    with pytest.raises(InputError, match=r"--variable layers\.counts or --variable raw\.X"):
        datasets.load("a.h5ad", nonnegative=True)


@pytest.mark.parametrize("index", ["index", "obs_names"])
def test_anndata_from_before_its_version_0_7(index):
    def records(names):
        return np.array([(name, 1) for name in names], [(index, "S4"), ("count", "i4")])

    with pytest.importorskip("h5py").File("a.h5ad", "w") as file:
        file["X"], file["obs"], file["var"] = V.T, records("wxyz"), records("abc")
        file["raw.X"], file["raw.var"] = V.T[:, :2], records("ab")
    data, raw = datasets.load("a.h5ad"), datasets.load("a.h5ad", variable="raw.X")
    assert (data.matrix == V).all() and data.column_labels == tuple("wxyz") and raw.row_labels == ("a", "b")


@pytest.mark.parametrize("form", ["folder", "h5"])
def test_features_of_several_types_can_be_told_apart(tmp_path, form):
    types = ["Gene Expression", "Antibody Capture", "Gene Expression"]
    if form == "folder":
        io.mmwrite("matrix.mtx", sparse.coo_array(V))
        (tmp_path / "features.tsv").write_text("".join(f"E{i}\tg{i}\t{kind}\n" for i, kind in enumerate(types)))
    else:
        with pytest.importorskip("h5py").File("a.h5", "w") as file:
            stored = sparse.csc_array(V)
            for key in ("data", "indices", "indptr", "shape"):
                file[f"matrix/{key}"] = getattr(stored, key)
            file["matrix/features/name"], file["matrix/features/feature_type"] = ["g0", "g1", "g2"], types
    path = tmp_path if form == "folder" else "a.h5"
    with pytest.warns(UserWarning, match="2 of Gene Expression and 1 of Antibody Capture.*--drop 'Antibody Capture'"):
        datasets.load(path)
    genes = datasets.load(path, drop="Antibody Capture")
    assert genes.row_labels == ("g0", "g2") and (genes.matrix.toarray() == V[::2]).all()


GCT = '#1.2\n{rows}\t2\nName\tDescription\ts1\ts2\ng1\t5" end\t15\t2\ng2\t"odd\t1.200\t3\n'


def test_gct_is_split_by_tabs_and_has_decimal_points(tmp_path):
    data = load_text(tmp_path / "a.gct", GCT.format(rows=2))
    assert data.matrix.tolist() == [[15, 2], [1.2, 3]] and data.row_labels == ("g1", "g2")
    assert datasets.load("a.gct", drop="s2").matrix.tolist() == [[15], [1.2]]
    with pytest.raises(InputError, match="declares 3×2"):
        load_text(tmp_path / "a.gct", GCT.format(rows=3), drop="s2")


@pytest.mark.parametrize(
    ("symmetry", "entries", "expected"),
    [
        ("general", "1.9 1 5\n2 2 1", "whole number"),
        ("general", "0 1 5\n2 2 1", "whole number"),
        ("symmetric", "1 2 5\n2 1 5", "both triangles"),
        ("symmetric", "1 2 5\n2 2 1", [[0, 5], [5, 1]]),
        ("general", "1 1 5.0d0\n2 2 1D1", [[5, 0], [0, 10]]),
    ],
)
def test_matrix_market(tmp_path, symmetry, entries, expected):
    text = f"%%MatrixMarket matrix coordinate real {symmetry}\n2 2 2\n{entries}\n"
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            load_text(tmp_path / "a.mtx", text)
    else:
        assert load_text(tmp_path / "a.mtx", text).matrix.toarray().tolist() == expected
