import csv
import io

import numpy as np
import pandas as pd
import pytest

from cvxsvm.io import FileError, read_data

BODY = "1250.5,-0.25,yes\n14.25,1.5,no\n98,0.125,yes\n2.75,-3,no\n"
CLEAN = "income,score,label\n" + BODY
X_CLEAN = [[1250.5, -0.25], [14.25, 1.5], [98, 0.125], [2.75, -3]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "data.csv").write_bytes(text.encode())
        return read_data(tmp_path / "data.csv", **options)

    return read


def each_line(change, text=CLEAN):
    return "".join(change(*line.split(",")) + "\n" for line in text.splitlines())


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "no header": BODY,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": each_line("{:>9} {:>9} {:>9}".format),
    "space after comma": CLEAN.replace(",", ", "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": '"'
    + EUROPEAN.rstrip().replace(";", '","').replace("\n", '"\n"')
    + '"',
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"'),
    "thousands points": EUROPEAN.replace("1250", "1.250"),
    "thousands spaces": EUROPEAN.replace("1250", "1\u00a0250"),
    "thousands spaces and tabs": CLEAN.replace(",", "\t").replace("1250", "1 250"),
    "tabs and spaces mixed": each_line("{} {}\t{}".format),
    "typographic minus": CLEAN.replace("-", "−"),
    "all quoted": each_line('"{}","{}","{}"'.format),
    "label first": each_line("{2},{0},{1}".format),
    "label first, no header": each_line("{2},{0},{1}".format, BODY),
    "label in the middle": each_line("{0},{2},{1}".format),
    "empty rows": CLEAN.replace("no\n", "no\n\n  \n,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows only": "income,score,label\n" + BODY.replace("\n", ",\n"),
    "title": "Loans of 2024\n\n" + CLEAN,
    "padded title": "Loans,,\nExported,in May,\n" + CLEAN,
    "excel separator line": "sep=;\n" + EUROPEAN,
    "units below the header": "income,score,label\nEUR,points,\n" + BODY,
    "comments": "# loans\n" + CLEAN.replace("98,", "# 1,2,no\n98,"),
    "comments without a space": "#loans\n" + BODY + "#end\n",
    "numpy header": "# " + CLEAN,
    "header over two lines": '"net\nincome",score,label\n' + BODY,
    "pandas index": "".join(f"{i or ''},{line}" for i, line in enumerate(CLEAN.splitlines(True))),
    "r row names": "income,score,label\n"
    + "".join(f'"{i}",{line}' for i, line in enumerate(BODY.splitlines(True), 1)),
}


@pytest.mark.parametrize("text", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_ordinary_variants_read_like_the_clean_file(read, text):
    data = read(text)
    assert data.X.tolist() == X_CLEAN
    assert data.y.tolist() == ["yes", "no", "yes", "no"]


REFUSED = [
    (CLEAN.replace("98", ""), r"line 4: column 1 \('income'\) is missing"),
    (CLEAN.replace("98", "NaN"), "line 4: .* is missing"),
    (CLEAN.replace("98", "-inf"), "line 4: .* past the limit"),
    (CLEAN.replace("98", "1e60"), "line 4: .* past the limit"),
    (CLEAN.replace("98", "9_8"), "line 4: .* not a number"),
    (CLEAN.replace("98", "0x62"), "line 4: .* not a number"),
    (CLEAN.replace("98", "98 %"), "line 4: .* not a number"),
    (CLEAN.replace("98,", ""), "line 4: 2 cells, where other rows have 3"),
    (CLEAN.replace("98", "98,5"), "line 4: 4 cells"),
    (CLEAN.replace("98", '"98'), "line 4: a quotation mark"),
    (CLEAN.replace("-3,no", "-3,"), "line 5: .* is missing"),
    (CLEAN.replace("-3,no", "-3,No"), "line 5: .* has both 'no' and 'No'"),
    (CLEAN[:-2], "line 5: .* 'no' cut short"),
    (CLEAN + CLEAN, "line 6: .* not a number"),
    (BODY.replace("1250.5", "#REF!"), "line 1: this line could be a header or a row"),
    (EUROPEAN.replace("14,25", "14.25"), "line 3: .* the decimal mark in this file is ','"),
    ("1.250;a\n2.500;b\n", "line 1: .* Give --decimal"),
    ("0,0.5,1\n1,0.7,0\n1,0.2,1\n0,0.1,0\n", "the label could be column 1 or column 3"),
    ("0,1,2\n" + "0.5,1.5,1\n0.7,2.5,0\n" * 3, "line 1: .* it counts 0, 1, 2"),
    ("400,410,425,kind\n" + "0.5,1.5,2,a\n0.7,2.5,3,b\n" * 2, "line 1: .* it counts 400, 410"),
    ("sex,age,label\nm,3,0\nf,4,1\n", "line 2: .* holds text .* --one-hot 1"),
    ("Type,x,Remarks\n0,0.5,ok\n1,0.7,late\n", r"\('Remarks'\) holds text .* --ignore 3"),
    (",x,y\n0,1.5,2\n1,2.5,3\nTotal,4,5\n", "line 4: 'Total' looks like a summary"),
    ("class,size\na,1\nb,2\nSum,3\n", "line 4: 'Sum' looks like a summary"),
    ("income,score,label\n", "no rows of data"),
    ("Type,X1,X2\n", "no rows of data"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_cause(read, text, message):
    with pytest.raises(FileError, match=rf"data\.csv.*{message}"):
        read(text)


def test_the_cures_that_messages_offer_work(read):
    assert read("1.250;a\n2.500;b\n", decimal=".").X.tolist() == [[1.25], [2.5]]
    assert read("1.250;a\n2.500;b\n", decimal=",").X.tolist() == [[1250], [2500]]
    assert read("0,0.5,1\n1,0.7,0\n", label=1).y.tolist() == [0, 1]
    numbered = "0,1,2\n0.5,1.5,1\n0.7,2.5,0\n"
    assert read(numbered, header=True).y.tolist() == [1, 0]
    assert read(numbered, header=False).y.tolist() == [2, 1, 0]
    people = "sex,age,label\nm,3,0\nf,4,1\n"
    assert read(people, one_hot="sex").X.tolist() == [[0, 1, 3], [1, 0, 4]]
    assert read(people, ignore=[1]).X.tolist() == [[3], [4]]
    assert read(people, label="SEX").y.tolist() == ["m", "f"]
    assert read(CLEAN[:-2] + "\n").y[-1] == "n"
    with pytest.raises(FileError, match=r"no column 'height'.*'sex', 'age', 'label'"):
        read(people, label="height")


def test_a_lone_feature_with_a_decimal_comma_is_not_split_at_the_comma(read):
    data = read("size;kind\n1,5;a\n2,5;b\n")
    assert (data.X.tolist(), data.y.tolist()) == ([[1.5], [2.5]], ["a", "b"])


def test_the_report_says_what_was_read_and_what_was_left_out(read):
    data = read("Loans\nid;income;class\n7;1,5;2\n8;2,5;4\n")
    report = " ".join(str(data).split())
    for fact in (
        "2 rows, 1 feature ",
        "semicolons, with decimal commas, header on line 2",
        "column 3 ('class'), chosen by its name",
        "positive class 4",
        "line 1 is left out: 'Loans'",
        "column 1 ('id') names the rows",
    ):
        assert fact in report


def test_a_doubtful_label_column_is_pointed_out(read):
    data = read("".join(f"{i % 3},0.{i},{i % 2}\n" for i in range(12)))
    assert "if column 1 holds the classes, give --label 1" in data.label


def test_labels_by_task(read):
    table = "1.5,2.5,0.1\n0.5,3.5,0.2\n"
    assert read(table, task="regression").y.tolist() == [0.1, 0.2]
    assert read(table, task="unlabelled").X.shape == (2, 3)
    with pytest.raises(FileError, match="could hold labels or a feature"):
        read(BODY, task="unlabelled")
    with pytest.raises(FileError, match=r"line 1: .* not a number"):
        read(BODY, task="regression")


@pytest.mark.parametrize("index", [False, True])
def test_what_pandas_writes(read, index):
    frame = pd.DataFrame({"a": [0.1, 1e-30], "flag": [True, False], "target": ["x, y", 'z "q"']})
    data = read(frame.to_csv(index=index))
    assert data.X.tolist() == [[0.1, 1], [1e-30, 0]]
    assert data.y.tolist() == frame["target"].tolist()


def test_what_numpy_writes(tmp_path):
    X, y = np.random.RandomState(0).randn(8, 3), np.arange(8) % 2 * 2 - 1
    np.savetxt(tmp_path / "data.txt", np.c_[y, X])
    data = read_data(tmp_path / "data.txt")
    assert np.array_equal(data.X, X)
    assert np.array_equal(data.y, y)


def random_table(random):
    """The text of a table in a random dialect, and what it means."""
    n, d = random.randint(4, 12), random.randint(1, 5)
    X = (random.randn(n, d) * 10.0 ** random.randint(0, 4)).round(random.randint(1, 7))
    X[0] = np.floor(X[0]) + 0.5
    separator = random.choice([",", ";", "\t", "|", " "])
    classes = [(-1, 1), (0, 1), ("M", "R"), ("not ok", "ok"), ("né", "是")][random.randint(5)]
    y = [classes[i % 2] for i in range(n)]
    point = "," if separator in ";\t|" and random.rand() < 0.5 else "."
    rows = [[repr(value).replace(".", point) for value in row] for row in X.tolist()]
    place = random.choice([0, d])
    for row, label in zip(rows, y, strict=True):
        row.insert(place, label)
    if random.rand() < 0.6:
        names = [f"f{j}" for j in range(d)]
        names.insert(place, random.choice(["label", "kind"]))
        rows[:0] = [["Measurements"], []] * random.randint(2) + [names]
    rows.insert(random.randint(len(rows)), [])
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if random.rand() < 0.2 else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(rows)
    return text.getvalue(), X.tolist(), y


def test_random_dialects_are_read_exactly(read):
    random = np.random.RandomState(0)
    for _ in range(400):
        text, X, y = random_table(random)
        data = read(text)
        assert (data.X.tolist(), data.y.tolist()) == (X, y), text


FRAME = pd.DataFrame(X_CLEAN, columns=["income", "score"]).assign(label=["yes", "no"] * 2)
TWICE = pd.concat([FRAME[:2], FRAME[2:].reset_index(drop=True)])
INDEXED = {
    "concat": TWICE.to_csv(),
    "concat with keys": pd.concat({"a": FRAME[:2], "b": FRAME[2:]}).to_csv(),
    "three levels": FRAME.set_index([[0] * 4, [0, 0, 1, 1], [5, 6, 5, 6]]).to_csv(),
    "words": FRAME.set_axis(["p", "q", "p", "q"]).to_csv(),
    "fractions": FRAME.set_axis([0.5, 1.5, 2.5, 3.5]).to_csv(),
    "dates": FRAME.set_axis(pd.to_datetime(["2024-01-01"] * 4)).to_csv(sep="\t"),
    "named": TWICE.rename_axis("id").to_csv(),
    "reset": TWICE.reset_index().to_csv(index=False),
    "saved twice": pd.read_csv(io.StringIO(TWICE.to_csv())).to_csv(),
}


@pytest.mark.parametrize("text", INDEXED.values(), ids=INDEXED)
def test_an_index_is_left_out_and_reported_whatever_it_holds(read, text):
    data = read(text)
    assert (data.X.tolist(), data.y.tolist()) == (X_CLEAN, ["yes", "no", "yes", "no"])
    assert "column 1" in data.notes[0]
    assert all("names the rows, and is left out" in note for note in data.notes)


def test_the_index_of_a_bootstrap_is_neither_a_feature_nor_the_label(read):
    sample = pd.DataFrame({"size": [0.5, 1.5, 2.5], "kind": [1, 0, 1]}).iloc[[2, 0, 2, 1, 1, 0]]
    data = read(sample.to_csv())
    assert data.X.ravel().tolist() == sample["size"].tolist()
    assert data.y.tolist() == sample["kind"].tolist()
    assert read(sample[["size"]].to_csv(), task="unlabelled").X.tolist() == data.X.tolist()
    assert read(sample.to_csv(), label=1).y.tolist() == [2, 0, 2, 1, 1, 0]


def test_a_column_that_may_not_be_an_index_is_kept_or_refused(read):
    assert read("index,label\n1.33,a\n1.52,b\n").X.tolist() == [[1.33], [1.52]]
    assert read("id,u,v\n7,.5,.1\n8,.2,.3\n7,.4,.6\n8,.9,.7\n").y.tolist() == [7, 8, 7, 8]
    assert read(",u,v\na,.5,.1\nb,.2,.3\na,.4,.6\n").y.tolist() == ["a", "b", "a"]
    for text in ("row,col,label\n3,1,a\n3,2,b\n", "0,0.5,a\n1,0.7,b\n2,0.1,a\n"):
        data = read(text)
        assert data.X.shape[1] == 2
        assert "is a feature; if it names the rows, give --ignore 1" in data.notes[0]
    for text in ("income,score\n" + BODY, TWICE.to_csv(index_label=False)):
        with pytest.raises(FileError, match="one name short"):
            read(text)
    assert read(TWICE.to_csv(index_label=False), ignore=1).X.tolist() == X_CLEAN
    with pytest.raises(FileError, match=r"left for a feature\. To use column 1 \('id'\)"):
        read("id,label\n1,a\n2,b\n")


@pytest.mark.parametrize("separator", "\t,;|")
@pytest.mark.parametrize("mark", ["#", "%", "//", "##"])
def test_a_comment_mark_that_is_a_whole_cell_is_data(read, mark, separator):
    labels = [mark, "a", mark, "a", mark]
    rows = "".join(f"{label}{separator}{i}.5\n" for i, label in enumerate(labels))
    for text in (rows, f"class{separator}size\n{rows}"):
        data = read(text)
        assert (data.y.tolist(), data.notes) == (labels, ())
        assert data.X.ravel().tolist() == [0.5, 1.5, 2.5, 3.5, 4.5]
    data = read(f"{mark},y,z\n0.5,1,7.5\n1.5,0,2.5\n".replace(",", separator))
    assert (data.X.tolist(), data.y.tolist()) == ([[0.5, 7.5], [1.5, 2.5]], [1, 0])


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a 1 2\n# 3 4\nb 5 6\n", 2),
        ("7 1.5 2\n8 1.5 2\n% 3 4\n", 3),
        ("% fat,3,4\nlean,1,2\nlean,5,6\n", 1),
        ("a\t1\n# 2\t3\nb\t5\n", 2),
        ("a , 1\n# , 3\nb , 5\n", 2),
    ],
)
def test_a_line_that_could_be_a_comment_or_a_row_is_refused(read, text, line):
    with pytest.raises(FileError, match=f"line {line}: .* a comment or a row"):
        read(text)


def test_a_quoted_mark_is_a_cell(read):
    assert read('a 1 2\n"#" 3 4\na 5 6\n', label=1).y.tolist() == ["a", "#", "a"]


def test_every_comment_is_reported(read):
    data = read("# loans\nlabel,size\nyes,1\n# no,2\nno,3\n% end\n")
    assert data.X.tolist() == [[1], [3]]
    assert data.notes == (
        "line 1 is left out: '# loans'",
        "line 4 is left out: '# no,2'",
        "line 6 is left out: '% end'",
    )
    assert read(CLEAN + "# more\n" * 20).notes[-1] == "so are 15 more lines, down to line 25"


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize("comments", ["# ", "#", "% ", "Title\n# "])
@pytest.mark.parametrize("delimiter", ",\t")
def test_a_header_that_numpy_wrote_as_a_comment(read, delimiter, comments, header):
    text = io.StringIO()
    names = delimiter.join("yuv")
    np.savetxt(text, np.eye(3) + 0.5, "%g", delimiter, header=names, comments=comments)
    data = read(text.getvalue(), task="regression", header=header)
    assert data.y.tolist() == [1.5, 0.5, 0.5]


def test_a_heading_that_starts_like_a_comment_can_be_chosen(read):
    assert read("% fat,age\n1.5,3\n2.5,4\n", label="% fat").y.tolist() == [1.5, 2.5]
    assert read("# y x\n1.5 3\n2.5 4\n", task="regression").y.tolist() == [1.5, 2.5]


COLUMNS = {
    "x": [0.5, 1.5, 2.5, 3.5],
    "y": [9.5, 8.5, 7.5, 6.5],
    "Y": [1, -1, 1, -1],
    "z": [0.1, 0.2, 0.3, 0.4],
    "kind": [0, 0, 1, 1],
    "word": ["p", "p", "q", "q"],
    "class": [3, 4, 4, 3],
}


@pytest.mark.parametrize(
    ("names", "task", "label"),
    [
        ("y x", "regression", "y"),
        ("y x z", "regression", "y"),
        ("x y", "regression", "y"),
        ("z y kind", "regression", "y"),
        ("Y x", "classification", "Y"),
        ("Y x kind", "classification", "Y"),
        ("x Y z", "classification", "Y"),
        ("x y kind", "classification", "kind"),
        ("y x kind", "classification", "kind"),
        ("x Y word", "classification", "word"),
        ("class x Y", "classification", "class"),
        ("x y", "unlabelled", None),
    ],
)
def test_y_is_the_label_unless_it_is_a_coordinate(read, names, task, label):
    frame = pd.DataFrame(COLUMNS)[names.split()]
    data = read(frame.to_csv(index=False), task=task)
    assert (None if data.y is None else data.y.tolist()) == COLUMNS.get(label)
    assert data.X.tolist() == frame.drop(columns=label or []).to_numpy().tolist()


@pytest.mark.parametrize(
    ("names", "task"), [("x y z", "regression"), ("x Y kind", "classification")]
)
def test_a_y_that_could_be_either_is_refused(read, names, task):
    with pytest.raises(FileError, match="Give --label 2 or --label 3"):
        read(pd.DataFrame(COLUMNS)[names.split()].to_csv(index=False), task=task)
