import contextlib
import csv
import io
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modstream.bundle.labels import HATE_OFFENSIVE
from modstream.errors import UserError
from modstream.files import LabelNames, Layout, parse_label_map, read_labelled, read_posts
from modstream.files.lines import LONGEST_ROW

CLEAN = 'id,text,label\n007,NA,neither\n1843000000000000001,"café, ""so""\nrude",hate\n9,null,neither\n'
POSTS = [("007", "NA"), ("1843000000000000001", 'café, "so"\nrude'), ("9", "null")]
JSON_LINES = (
    '{"ID": "007", "Text": "NA", "label": "neither"}\n\n'
    '{"id": 1843000000000000001, "text": "café, \\"so\\"\\nrude", "label": "hate"}\r\n'
    '{"id": 9, "text": "null", "label": "neither", "more": {"a": [1]}}'
)


def with_delimiter(delimiter):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter).writerows(csv.reader(io.StringIO(CLEAN)))
    return output.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="posts.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


SAME_POSTS = {
    "clean.csv": CLEAN,
    "byte-order-mark.csv": "\ufeff" + CLEAN,
    "semicolons.csv": with_delimiter(";"),
    "sep-line.csv": "sep=;\r\n" + with_delimiter(";"),
    "tabs.tsv": with_delimiter("\t"),
    "UPPER.CSV": CLEAN.replace("id,text,label", "ID, Text ,LABEL"),
    "title.csv": 'Posts, with text and label,,\n"Exported\nby hand"\n\n' + CLEAN,
    "empty-rows.csv": CLEAN.replace("\n9,", "\n\n,,\n \n9,") + ",,\n\n",
    "joined.csv": CLEAN.replace("\n9,", "\n\ufeffid,text,label\n9,"),
    "trailing-commas.csv": CLEAN.replace("neither\n", "neither,,\n"),
    "dropped-empty-cells.csv": CLEAN.replace("label\n", "label,notes\n"),
    "posts.jsonl": "\ufeff" + JSON_LINES,
}


@pytest.mark.parametrize("name", SAME_POSTS)
def test_a_file_as_people_save_it_gives_the_clean_files_posts(saved, name):
    path = saved(SAME_POSTS[name], name)
    assert [(post.id, post.text) for post in read_posts(path)] == POSTS
    assert [post.label for post in read_labelled(path)] == ["neither", "hate", "neither"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\nfine,hate\nhello, you,hate\n", "row 3: it has 3 cells and the header has 2"),
        ("a.csv", "id,text,author\n1,first half\nsecond half,u1\n", "row 2: it has 2 cells"),
        ("a.csv", 'Title\ntext,label\n"two\nlines",hate\n"open,hate\nfine,hate\n', "row 4: a quote is opened"),
        ("a.tsv", 'text\tlabel\n"so" rude\thate\n', "row 2: text follows a closing quote.*--literal-quotes"),
        ("a.tsv", 'text\tlabel\n"open\thate\nshut"\thate\n', "row 2: a quoted cell seems to run over"),
        ("a.csv", "Tweet;Class\nfine;2\n", "no header with a column named text.*Tweet, Class.*--text-column"),
        ("a.csv", "text,Text\na,b\n", "row 1: 2 columns are named text"),
        ("a.csv", "id,text\n1.84E+18,fine\n", "row 2: the id 1.84E.18 has lost digits"),
        ("a.csv", "id,text\n,fine\n", "row 2: the id is empty"),
        ("a.csv", "text\nfine\ncafé\n".encode("cp1252"), "line 3: it is not utf-8 text.*--encoding"),
        ("a.txt", "fine\n".encode("utf-16-le"), "line 1: it is not utf-8 text"),
        ("a.txt", "id\ttext\n1\tfine\n", "row 1: it looks like a header"),
        ("a.csv", "", "is empty"),
        ("a.xlsx", "PK", "is a workbook"),
        ("a.json", '[{"text": "fine"}]', "row 1: it is not a JSON object.*jq"),
        ("a.jsonl", '{"text": "a"}\n\n{"body": "b"}', "row 3: it has no field text. Its fields: body"),
        ("a.jsonl", '{"text": ["a"]}', "row 1: text holds a list"),
        ("a.jsonl", '{"text": "a", "id": 2}\n{"text": "b"}', "row 2: some rows have an id"),
        pytest.param("a.jsonl", "[" * 100_000, "row 1: it is nested too deeply", id="deep"),
        pytest.param("a.txt", "a" * (LONGEST_ROW + 1), "row 1: it is longer than the limit", id="long line"),
        pytest.param("a.csv", 'text\n"' + ("a" * 9999 + "\n") * 500, "row 2: it runs past", id="long cell"),
    ],
)
def test_a_file_that_could_be_misread_gets_its_row_and_the_cause(saved, name, content, message):
    with pytest.raises(UserError, match=message):
        list(read_posts(saved(content, name)))


def test_a_message_does_not_show_a_post(saved):
    with pytest.raises(UserError) as error:
        list(read_posts(saved("this post has no header above it,hate\n")))
    assert "this post" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "content", "layout", "expected"),
    [
        ("a.csv", "text\nhello, you; there\n", Layout(), [("1", "hello, you; there")]),
        ("a.txt", "one\r\n\r\ntwo, three\n", Layout(), [("1", "one"), ("2", "two, three")]),
        ("a.csv", "text\ncafé".encode("utf-16"), Layout(encoding="utf-16"), [("1", "café")]),
        ("a.tsv", 'n\ttext\nx\t"so" rude\n', Layout(id="N", literal_quotes=True), [("x", '"so" rude')]),
        ("a.log", '{"record": {"body": "cut \\ud83d"}}', Layout(text="record.body", format="jsonl"), [("1", "cut �")]),
        ("a.jsonl", '{"id": 123456789012345678901234, "text": null}', Layout(), [("123456789012345678901234", "")]),
    ],
)
def test_other_shapes_and_options(saved, name, content, layout, expected):
    assert [(post.id, post.text) for post in read_posts(saved(content, name), layout)] == expected


def weights(saved, cells, **layout):
    path = saved("text;label;Weight\n" + "".join(f"post;hate;{cell}\n" for cell in cells))
    return [post.weight for post in read_labelled(path, Layout(**layout))]


def test_weights_are_read_in_the_files_own_notation(saved):
    assert weights(saved, ["2", "1,5", "3,125", "1.200,25", "1\u00a0200", "1.000"]) == [
        2,
        1.5,
        3.125,
        1200.25,
        1200,
        1000,
    ]
    assert weights(saved, ["1,200.25", "3.125", "1e3"]) == [1200.25, 3.125, 1000]
    assert weights(saved, ["1,000"], decimal="point") == [1000]
    with pytest.raises(UserError, match=r"row 2: .* two ways"):
        weights(saved, ["1,000"])


@pytest.mark.parametrize("cell", ["", "0", "-1", "nan", "inf", "1e400", "#DIV/0!", "2,5"])
def test_a_bad_weight_is_named(saved, cell):
    with pytest.raises(UserError, match="row 3: the weight"):
        weights(saved, ["1.5", cell])


def test_a_labelled_file_needs_posts_and_labels(saved):
    with pytest.raises(UserError, match="has no posts"):
        list(read_labelled(saved("text,label\n")))
    with pytest.raises(UserError, match="row 2: the label is empty"):
        list(read_labelled(saved("text,label\nfine,\n")))


def test_labels_resolve_in_any_case_in_part_or_by_the_users_map():
    names = LabelNames(HATE_OFFENSIVE, parse_label_map(["1=hate", "-1=not hate", "Abusive=hate|offensive"]))
    for written, classes in {
        "HATE": {"hate"},
        "Not_Hate": {"offensive", "neither"},
        "nothate": {"offensive", "neither"},
        "non-offensive": {"neither"},
        "1.0": {"hate"},
        "-1": {"offensive", "neither"},
        "abusive": {"hate", "offensive"},
    }.items():
        assert names.resolve(written, "a.csv", 2) == classes
    with pytest.raises(UserError, match=r"a.csv, row 7: the label '\\x1b\[2J' is not one of .* --map"):
        names.resolve("\x1b[2J", "a.csv", 7)
    with pytest.raises(UserError, match="right side"):
        LabelNames(HATE_OFFENSIVE, {"1": "spam"})


@settings(max_examples=60)
@given(
    st.lists(st.text(' ab,;|"\n\r\\é', min_size=1).map(lambda text: f"{text.lstrip(' ')}x"), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
)
def test_whatever_a_csv_writer_wrote_is_read_back(tmp_path, texts, delimiter):
    with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("text", "label"), *((text, "hate") for text in texts)])
    assert [post.text for post in read_labelled(tmp_path / "a.csv")] == texts


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from([b"text", b"label", b",", b"\t", b'"', b"\n", b"\r", b"\0", b"\xff", b"{", b"}", b":"])),
    st.sampled_from(["a.csv", "a.jsonl", "a.txt"]),
)
def test_any_bytes_give_posts_or_a_message(saved, pieces, name):
    with contextlib.suppress(UserError):
        assert all(isinstance(post.text, str) for post in read_posts(saved(b"".join(pieces), name)))


def test_memory_does_not_grow_with_the_file(saved):
    path = saved("id,text\n" + f"1,{'word ' * 200}\n" * 5000)
    tracemalloc.start()
    count = sum(1 for _ in read_posts(path))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 5000
    assert peak < path.stat().st_size / 10
