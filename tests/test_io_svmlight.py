import bz2
import gzip
import lzma
import os
import stat

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from cvxsvm import TooLargeError
from cvxsvm.io import FileError, read_data, write_svmlight
from cvxsvm.io.svmlight import gram_matrix
from cvxsvm.io.text import write_text

CLEAN = b"+1 1:2 3:1\n-1 2:1\n"
X_CLEAN = [[2, 0, 1], [0, 1, 0]]


@pytest.fixture
def read(tmp_path):
    def read(content, name="data", **options):
        (tmp_path / name).write_bytes(content)
        return read_data(tmp_path / name, **options)

    return read


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "bom": b"\xef\xbb\xbf" + CLEAN,
    "crlf": b"+1 1:2 3:1 \r\n-1 2:1\r\n\r\n",
    "old mac": b"+1 1:2 3:1\r-1 2:1\r",
    "comments": b"# made by hand, on 1:1\n+1 1:2 3:1 # row a\n-1 2:1",
    "qid": b"+1 qid:7 1:2 3:1\n-1 qid:7 2:1\n",
    "unsorted": b"+1 3:1 1:2\n-1 2:1\n",
    "zero-based": b"+1 0:2 2:1\n-1 1:1\n",
    "tabs": b"  1\t1:2\t3:1\n\n \n-1.0  2:1\n",
    "spelled out": b"1.0e0 1:+2. 2:0 3:.1E1\n-1 2:1.000\n",
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_ordinary_variants_read_like_the_clean_file(read, content):
    data = read(content)
    assert data.X.toarray().tolist() == X_CLEAN
    assert data.y.tolist() == [1, -1]


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed_files_are_read_whole_or_refused(read, suffix, module):
    packed = module.compress(CLEAN)
    assert read(packed, f"data.{suffix}").X.toarray().tolist() == X_CLEAN
    for length in range(len(packed)):
        with pytest.raises(FileError):
            read(packed[:length], f"data.{suffix}")
    with pytest.raises(FileError, match=r"must end in \.gz"):
        read(packed)


def test_a_test_file_takes_its_base_and_width_from_the_training_file(read):
    train = read(b"+1 0:2 3:1\n-1 1:1\n")
    test = read(b"+1 2:1\n-1 1:1\n", zero_based=train.zero_based, n_features=train.X.shape[1])
    assert test.X.toarray().tolist() == [[0, 0, 1, 0], [0, 1, 0, 0]]
    with pytest.raises(FileError, match="line 2: index 0"):
        read(b"+1 2:1\n-1 0:1\n", zero_based=False)
    with pytest.raises(FileError, match="line 1: index 3 is past the 2 features"):
        read(CLEAN, n_features=2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("+1 1:2 1:5", "index 1 occurs twice"),
        ("+1 1:0 2:1 1:0", "index 1 occurs twice"),
        ("+1 1:nan", "feature 1 is missing"),
        ("+1 1:inf", "past the limit"),
        ("+1 1:1e999", "past the limit"),
        ("+1 1:1_0", "not a number"),
        ("+1 1:1,5", "not a number"),
        ("+1 1:2:3", "not a number"),
        ("+1 1:", "feature 1 is missing"),
        ("+1 1:2 3", "not index:value"),
        ("+1 -1:2", "not index:value"),
        ("+1 1.5:2", "not index:value"),
        ("+1 1:2 size:3", "not index:value"),
        ("+1 1:2 cost:3", "SVMlight's weight of a row"),
        ("1:2 3:1", "label is missing"),
        ("nan 1:2", "label is missing"),
        ("1e99 1:2", "past the limit"),
        ("1,2 1:2", "one label"),
        ("spam 1:2", "not a number"),
    ],
)
def test_a_bad_row_is_refused_with_its_file_line_and_cause(read, line, cause):
    with pytest.raises(FileError, match=rf"data, line 4: .*{cause}"):
        read(b"# note\n" + CLEAN + line.encode() + b"\n-1 1:1\n")


@pytest.mark.parametrize("index", ["50000001", "2000000000", "9" * 5000])
def test_an_index_past_the_limit_is_refused(read, index):
    with pytest.raises(TooLargeError, match=r"line 2: feature index .* past the limit"):
        read(f"1 1:1\n-1 {index}:1\n".encode())


@pytest.mark.parametrize("content", [b"", b"\n\n", b"# only a comment\n", b"1\n-1\n"])
def test_a_file_without_features_is_refused(read, content):
    with pytest.raises(FileError, match="Expected lines such as"):
        read(content)


def test_a_file_cut_between_two_values_is_noticed(read):
    rows = b"1 1:1 2:1 3:1\n" * 30
    assert read(rows.rstrip()).notes == ()
    assert read(rows + b"-1 1:1\n").X.shape == (31, 3)
    with pytest.raises(FileError, match="line 31: the file looks cut short"):
        read(rows + b"-1 1:1")
    assert "was it cut?" in str(read(rows + b"1 1:1 2:1\n-1 1:1"))


def test_text_in_another_encoding_needs_its_name(read):
    content = CLEAN.decode().encode("utf-16")
    with pytest.raises(FileError, match=r"not utf-8 text\. PowerShell.* --encoding: utf-16"):
        read(content)
    assert read(content, encoding="utf-16").X.toarray().tolist() == X_CLEAN
    with pytest.raises(FileError, match="no text encoding"):
        read(content, encoding="base64")


def test_the_report_says_what_was_read(read):
    data = read(b"2 qid:1 0:1\n4 qid:1 2:1\n4\n")
    report = " ".join(str(data).split())
    for fact in ("3 rows, 3 features", "indices from 0", "positive class 4", "qid"):
        assert fact in report
    assert data.to_dict()["class_rows"] == [1, 2]


@pytest.mark.parametrize("seed", range(10))
def test_agreement_with_scikit_learn_in_both_directions(tmp_path, seed):
    random = np.random.RandomState(seed)
    X = random.randn(12, 7) * 10.0 ** random.randint(-40, 40, (12, 7)) * (random.rand(12, 7) < 0.4)
    X[0, 0], X[:, -1] = 1, X[:, -1] * (seed % 2)
    y, path = random.randn(12), str(tmp_path / "data")
    write_svmlight(path, sp.csr_array(X) if seed % 3 else X, y)
    data = read_data(path, task="regression")
    for X_read, y_read in ((data.X, data.y), load_svmlight_file(path)):
        assert np.array_equal(X_read.toarray(), X)
        assert np.array_equal(y_read, y)
    dump_svmlight_file(X, y, path, zero_based=bool(seed % 2), comment="theirs")
    assert (load_svmlight_file(path)[0] != read_data(path).X).nnz == 0


def test_a_gram_matrix_in_libsvm_layout_follows_the_row_numbers(read):
    data = read(b"1 0:2 1:1 2:5\n-1 0:1 1:2 2:1\n")
    assert gram_matrix(data).toarray().tolist() == [[5, 1], [1, 2]]
    with pytest.raises(FileError, match="square"):
        gram_matrix(read(CLEAN))


def test_a_gram_matrix_may_be_a_sample_of_a_larger_one(read):
    third, first = b"1 0:3 1:2 2:0 3:9 4:1\n", b"-1 0:1 1:4 2:1 3:2 4:3\n"
    assert gram_matrix(read(third + first)).toarray().tolist() == [[9, 2], [2, 4]]
    repeated = gram_matrix(read(third + first + third))
    assert repeated.toarray().tolist() == [[9, 2, 9], [2, 4, 2], [9, 2, 9]]
    with pytest.raises(FileError, match="square"):
        gram_matrix(read(third + first.replace(b"0:1", b"0:5")))


@pytest.mark.parametrize(
    ("field", "cure"), [("cost:2.5", "--weights"), ("sid:1", "Delete these fields")]
)
@pytest.mark.parametrize("before", ["", "qid:1 "])
def test_the_fields_of_svmlight_that_change_the_problem_are_named(read, before, field, cure):
    with pytest.raises(FileError, match=f"line 1: '{field}' .*SVMlight.*{cure}"):
        read(f"+1 {before}{field} 1:2\n-1 {before}{field} 2:1\n".encode())


@pytest.mark.parametrize(
    ("name", "save", "message"),
    [
        ("a.npz", lambda path: np.savez(path, X=X_CLEAN), "a NumPy file.*numpy.load"),
        ("a.npy", lambda path: np.save(path, X_CLEAN), "a NumPy file.*numpy.load"),
        ("a.mat", lambda path: scipy.io.savemat(path, {"X": X_CLEAN}), "MATLAB file.*loadmat"),
        ("a.mtx", lambda path: scipy.io.mmwrite(path, sp.coo_array(X_CLEAN)), "Matrix Market"),
        ("A.XLSX", lambda path: path.write_bytes(b"PK\3\4\x14\0"), "a workbook.*Excel"),
        ("a.json.gz", lambda path: path.write_bytes(gzip.compress(b"[[1, 2]]")), "JSON"),
    ],
)
def test_another_format_is_named_with_a_way_to_convert_it(tmp_path, name, save, message):
    save(tmp_path / name)
    for encoding in ("utf-8", "latin-1"):
        with pytest.raises(FileError, match=f"{message}.*save it as CSV"):
            read_data(tmp_path / name, encoding=encoding)


def test_text_under_a_binary_formats_name_is_read(read):
    assert read(b"0.5\t1\n1.5\t0\n", "export.xls").X.tolist() == [[0.5], [1.5]]


@pytest.mark.parametrize("name", ["data", "data.gz"])
def test_a_write_that_fails_leaves_the_old_file_whole(tmp_path, name):
    resource = pytest.importorskip("resource")
    (tmp_path / name).write_bytes(CLEAN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(FileError, match="cannot be written"):
            write_svmlight(tmp_path / name, np.random.RandomState(0).rand(100, 10))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CLEAN]


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and named pipes")
def test_writing_keeps_a_link_a_mode_and_a_pipe(tmp_path):
    file, link, pipe = (tmp_path / name for name in ("file", "link", "pipe"))
    file.touch(0o600)
    link.symlink_to(file)
    write_text(link, "new")
    assert link.is_symlink()
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", 0o600)
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "piped")
        assert reader.read() == "piped"
