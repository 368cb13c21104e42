"""`grade`, on files as the quiz, teachers and spreadsheets write them."""

import csv

import pytest

from gradwire import viz
from gradwire.autograd import Value
from gradwire.viz.cli import main

WIDE = "student,exercise,q,f,df/dq,df/dz,df/dx,df/dy\nAda,1,3,-12,-4,3,-4,-4\n"
WIDE += "Zoë,1,-3,12,-4,-3,1,\n"


@pytest.fixture
def key(tmp_path):
    return viz.worksheet(viz.formula("q = x+y; f = q*z; x=-2 y=5 z=-4")).save(tmp_path / "key.csv")


def graded(key, text):
    (key.parent / "class.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return viz.grade(key, key.parent / "class.csv")


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "text",
    [
        WIDE,
        WIDE.replace("exercise,", "").replace("Ada,1", "Ada").replace("Zoë,1", "Zoë"),
        WIDE.replace("student,", "Section,First name,Surname,").replace("\n", "\n7,,", 2),
        WIDE.replace("q,f,df/dq", "Q,F,DF/DQ"),
        "\ufeff" + WIDE.replace("\n", "\r\n").replace(",", ";").replace("-12", "-12,0"),
        "sep=\t\nWeek 3, group B\n\n" + WIDE.replace(",", "\t") + "\t\t\n",
        WIDE.replace("student,exercise", "Name, Exercise ID ").replace("df/d", "∂f/∂"),
        WIDE.replace(",1,3,", ',Exercise 1,"\'6/2",').replace("-", "−").replace("\n", "\r"),
    ],
)
def test_right_working_after_a_slip_earns_credit(key, text):
    grades = graded(key, text)
    assert [(x.student, x.score) for x in grades.results] == [("Ada", 6), ("Zoë", 3)]
    verdicts = {blank: mark.verdict for blank, mark in grades.results[1].marks.items()}
    assert [verdicts[x] for x in ("f", "df/dz", "df/dy")] == ["follows", "follows", "empty"]
    assert grades.slips == {"sign": 1, "no upstream": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (WIDE.replace("Ada,1", "Ada,BCDFGH"), "line 2: the key has no exercise 'BCDFGH'"),
        (WIDE.replace("df/dx", "df/dw"), "no blank 'df/dw'"),
        (WIDE.replace("-12", "04-Mar"), "looks like a date"),
        (WIDE.replace("-12", "-12,0"), "line 2: a cell has no heading"),
        (WIDE.replace(",", ";").replace("-12", "6.000").replace("-4", "0,5"), "mark thousands"),
        (WIDE.replace("Zoë", "Ada"), "two entries for q"),
        (WIDE.replace("Zoë", ""), "line 3 names no student"),
        (WIDE.replace("student,exercise", "who,task"), 'no header with a column "exercise"'),
        (WIDE.replace("df/dx", "dfdx"), "no column for df/dx, and its column 'dfdx' holds"),
        (WIDE.replace("df/dy", "y grad"), "no column for df/dy, and its column 'y grad' holds"),
        (WIDE.encode("cp1252"), "CSV UTF-8"),
        ("student,exercise,points\nAda,1,5", "a column for each blank"),
        (WIDE.splitlines()[0], "no entries"),
    ],
)
def test_a_file_that_cannot_be_marked_says_why(key, text, cause):
    with pytest.raises(ValueError, match=cause):
        graded(key, text)


def test_a_blank_with_no_column_is_pointed_out(key):
    grades = graded(key, "name,remark,q,f,df/dq,df/dz\nAda,late,3,-12,-4,3")
    assert grades.results[0].score == 4
    assert "no column for df/dx, df/dy" in str(grades)


def test_the_wrong_file_for_a_key_is_named(key):
    with pytest.raises(ValueError, match="is a folder"):
        viz.grade(key.parent, key)
    with pytest.raises(ValueError, match=r"give .*key\.csv"):
        viz.grade(key.with_suffix(".html"), key.parent)


def test_a_name_is_one_student_however_it_is_typed(key):
    grades = graded(key, "name,blank,entry\nZoë,q,3\nZOE\u0308,df/dx,-4\nzoë,f,(12)")
    assert [(x.student, x.score) for x in grades.results] == [("Zoë", 2)]
    assert "'(12)' was read as positive" in str(grades)


def test_a_sorted_key_still_marks_and_a_cut_one_is_refused(key):
    header, *rows = key.read_text("utf-8").splitlines()
    assert {row["blank"]: row["answer"] for row in rows_of(key)}["df/dz"] == "3"
    key.write_text("\n".join([header, *sorted(rows)]), "utf-8")
    assert graded(key, WIDE).results[1].score == 3
    for kept in rows[1:], rows[:-1], [row.replace("3.0", "4.0") for row in rows]:
        key.write_text("\n".join([header, *kept]), "utf-8")
        with pytest.raises(ValueError, match="lost a row"):
            graded(key, WIDE)


def test_nothing_written_opens_as_a_formula(tmp_path):
    sheet = viz.worksheet(-Value(2.0, label="x"))
    key = viz.worksheet(viz.trace(y := -Value(2.0), names={y: "@SUM(1)"})).save(tmp_path / "k.csv")
    assert rows_of(key)[0]["blank"] == "'@SUM(1)" and rows_of(key)[0]["answer"] == "-2"
    (tmp_path / "a.csv").write_text("student,exercise,f,df/dx\n=1+1,1,-4/2,+cmd|x\n")
    rows = rows_of(viz.grade(sheet, tmp_path / "a.csv").save(tmp_path / "m.csv", each_blank=True))
    assert [(x["student"], x["entry"], x["verdict"]) for x in rows] == [
        ("'=1+1", "'-4/2", "right"),
        ("'=1+1", "'+cmd|x", "unreadable"),
    ]


def test_a_folder_is_marked_past_a_bad_file(key, capsys):
    folder = key.parent
    (folder / "ben").mkdir()
    (folder / "ben" / "mine.csv").write_text("exercise,blank,entry\n1,q,3\n1,f,12\n")
    (folder / "class.csv").write_text(WIDE, "utf-8")
    (folder / "again.csv").write_text(WIDE[: WIDE.index("Zoë")])
    (folder / "photo.jpg").write_bytes(b"\xff\xd8")
    assert main(["grade", str(key), str(folder), "-o", str(folder / "marks.csv")]) == 1
    out = capsys.readouterr().out
    assert "Not marked: photo.jpg" in out and "twice, in again.csv and class.csv" in out
    scores = [(x["student"], x["score"], x["out of"]) for x in rows_of(folder / "marks.csv")]
    assert scores == [
        ("Ada", "6", "6"),
        ("ben/mine", "1", "6"),
        ("Ada", "6", "6"),
        ("Zoë", "3", "6"),
    ]
    assert main(["grade", str(key), str(folder), "-o", str(folder / "class.csv")]) == 2
    assert (folder / "class.csv").read_text("utf-8") == WIDE
