"""A bad model file is refused with its name, the line and the variable."""

import re

import pytest
from test_infer_formats import BIF, NET, NET_CLASS, SAMPLES, UAI, XDSL, XMLBIF, with_xdsl_node

from biowarp import BiowarpWarning, InputError
from biowarp.inference.model import Model

NOISY = "<strengths>0 1 0 1 2</strengths><parameters>" + "0 0 1 " * 6 + "</parameters>"
TEXTS = SAMPLES | {
    "noisy": with_xdsl_node("noisymax", NOISY),
    "fixed": with_xdsl_node("deterministic", f"<resultingstates>{'bad ' * 6}</resultingstates>"),
}

# The sample, a piece of it, what replaces that piece, the line, and the message.
MISTAKES = [
    ("bif", "( A ) {\n  table", "( A | C ) {\n  default", 12, "A -> C -> A form a cycle"),
    ("bif", "( A )", "( A | A )", 12, "'A' is its own parent"),
    ("bif", "| A, B", "| A, A", 18, "the table of 'C' lists 'A' twice"),
    ("bif", "| A, B", "| A, b", 18, "no variable 'b'; did you mean 'B'?"),
    ("bif", "( C | A, B", "( C A | B", 18, "one variable before '|'"),
    ("bif", "( A )", "( )", 12, "expected 'probability ( variable"),
    ("bif", "0.9, 0.1;", "0.9, 0.1, 0;", 13, "'A' has 3 entries, but needs 2"),
    ("bif", "0.9, 0.1;", "0.9, 0.1; table 1, 0;", 13, "has 'table' twice"),
    ("bif", "0.9, 0.1;", "0.9,\n1_0;", 14, "'1_0' is not a number"),
    ("bif", "0.3, 0.7", "0,3, 0,7", 22, "'C' has 4 entries, but the variable has 2 states"),
    ("bif", "0.3, 0.7", "1.3, -0.3", 22, "negative entry -0.3 at (A=lo, B=z, C=no)"),
    ("bif", "0.3, 0.7", "nan, 0.7", 22, "'C' has the entry nan"),
    ("bif", "0.3, 0.7", "0.3, O.7", 22, "'C', 'O.7' is not a number"),
    ("bif", "0.3, 0.7", "0.3, 0.6", 22, "(A=lo, B=z) in the table of 'C' sums to 0.9"),
    ("bif", "0.3, 0.7", "1e308, 1e308", 22, "sums to inf"),
    ("bif", "0.3, 0.7;", "0.3, 0.7", 22, "write '(states) numbers;'"),
    ("bif", "(lo, z) 0.3, 0.7;", "", 18, "(A=lo, B=z) in the table of 'C' is missing"),
    ("bif", "(lo, z)", "(lo, x)", 22, "(A=lo, B=x) in the table of 'C' is given twice"),
    ("bif", "(lo, z)", "(lo, 2)", 22, "'B' has no state '2'; the states are 'x', 'y', 'z'"),
    ("bif", "(lo, z)", "table", 19, "'C' has both 'table' and rows"),
    ("bif", "variable B", "variable A", 6, "'A' is declared twice"),
    ("bif", "x, y, z", "x, y, x", 6, "'B' has the state 'x' twice"),
    ("bif", "x, y, z", "x, y", 7, "'B' declares 3 states but lists 2"),
    ("bif", "discrete [ 3 ] { x, y, z }", "continuous", 7, "'B' is of the type 'continuous'"),
    ("bif", "( B ) {\n  table 0.25, 0.5, 0.25", "( A ) {table 1, 0", 15, "'A' is given twice"),
    ("bif", "variable C", "network n {} variable C", 9, "a second network"),
    ("javabayes", "0.9 0.8", "0.9 -0.8", 8, "-0.8 at (A=lo, B=y, C=no)"),
    ("xmlbif", "A</FOR><TABLE>", "A</FOR><GIVEN>C</GIVEN><TABLE>1 0 ", 9, "form a cycle"),
    ("xmlbif", "0.45 0.55 ", "", 12, "'C' has 10 entries, but needs 12 (2 x 3 x 2 states)"),
    ("xmlbif", "0.45", "-0.45", 13, "'C' has the negative entry"),
    ("xmlbif", "0.45", "0.9", 13, "(A=hi, B=y) in the table of 'C' sums to 1.45"),
    ("xmlbif", "0.45", "0,45", 13, "'0,45' is not a number"),
    ("xmlbif", 'TYPE="nature"', 'TYPE="decision"', 6, "'A' is a decision node"),
    ("xmlbif", 'TYPE="nature"', 'TYPE="utility"', 6, "'A' is a utility node"),
    ("xmlbif", "<TABLE>0.9 0.1</TABLE>", "", 9, "'A' needs one <TABLE>, but has none"),
    ("xmlbif", "</NETWORK>", "<PROBABILITY/></NETWORK>", 14, "XMLBIF before 0.3"),
    ("xmlbif", ">lo<", "><5<", 6, "not well-formed XML"),
    ("xmlbif", "]>", '<!ENTITY a "b"> ]>', 4, "entities are not expanded"),
    ("xmlbif", "]>", '<!ENTITY % a SYSTEM "absent.dtd"> %a; ]>', 4, "entities are not expanded"),
    ("net", "(A) { data = (", "(A | C) { data = (1 0 ", 6, "form a cycle"),
    ("net", "(0.45 0.55)", "", 8, "'C' has 10 entries, but needs 12"),
    ("net", "0.45", "-0.45", 10, "'C' has the negative entry"),
    ("net", "0.45", "0.9", 10, "(A=hi, B=y) in the table of 'C' sums to 1.45"),
    ("net", "(0.9 0.1)", "(0 0)", 6, "'A' sums to 0"),
    ("net", "(0.9 0.1)", "(normal(0, 1))", 6, "'normal' is not a number"),
    ("net", "data = (0.9 0.1);", "model_data = (Binomial (1, 0.1));", 6, "'A' has no 'data'"),
    ("net", "data = (0.9 0.1);", "data = (1 0); data = (0 1);", 6, "'A' has 'data' twice"),
    ("net", "potential (A)", "potential (A B)", 6, "must be for one node"),
    ("net", "discrete node", "continuous node", 4, "'B' is a continuous node"),
    ("net", "discrete node", "discrete decision", 4, "'B' is a decision node"),
    ("net", "discrete node", "utility", 4, "'B' is a utility node"),
    ("class", "node C", "instance I : Other (); node C", 4, "object-oriented networks are not"),
    ("class", "node C", "temporal node C", 4, "dynamic networks are not"),
    ("xdsl", "<probabilities>0.9", "<parents>C</parents><probabilities>1 0 0.9", 3, "a cycle"),
    ("xdsl", "0.45 0.55 ", "", 7, "'C' has 10 entries, but needs 12"),
    ("xdsl", "0.45", "inf", 8, "'C' has the entry inf"),
    ("xdsl", "</nodes>", '<decision id="D"/></nodes>', 9, "'D' is a decision node"),
    ("xdsl", "</nodes>", '<utility id="D"/></nodes>', 9, "'D' is a utility node"),
    ("xdsl", "</nodes>", '<equation id="D"/></nodes>', 9, "'D' is a continuous"),
    ("xdsl", "</nodes>", '<noisyadder id="D"/></nodes>', 9, "'D' is a noisyadder node"),
    ("xdsl", "</nodes>", "</nodes><dynamic/>", 9, "dynamic networks are not"),
    ("xdsl", 'id="C"', 'id="C" dynamic="plate"', 6, "'C' is part of a dynamic network"),
    ("xdsl", '<smile version="1.0" id="', '<!DOCTYPE s SYSTEM "s"><smile id="&a;', 2, "'&a;'"),
    ("fixed", "bad </", "</", 9, "'D' has 5 resulting states, but needs 6"),
    ("fixed", "bad </", "Bad </", 9, "'D' has no state 'Bad'; did you mean 'bad'?"),
    ("noisy", "0 1 0 1 2", "0 1 0 1 1", 9, "<strengths> of 'D'"),
    ("noisy", "0 0 1 </", "</", 9, "'D' has 15 noisy-MAX parameters, but needs 18"),
    ("noisy", "0 0 1 </", "-1 1 1</", 9, "of 'D' is outside 0 to 1"),
    ("noisy", "0 0 1 </", "0 1 1</", 9, "the table of 'D' sums to 2"),
    ("uai", "0.45", "0.9", 10, "sums to 1.45, not 1; correct it, or change BAYES to MARKOV"),
    ("uai", "BAYES", "BAYES,", 1, "expected BAYES or MARKOV"),
    ("uai", "0.45", "-1", 10, "the table of '2' has the negative entry"),
    ("uai", "0.45", "x", 10, "'x' is not a number"),
    ("uai", "12\n", "11\n", 8, "'2' has 11 entries, but needs 12"),
    ("uai", "3 0 1 2", "3 0 1 3", 5, "no variable '3'"),
    ("uai", "3 0 1 2", "0", 5, "a table has no variable"),
    ("uai", "2 3 2", "2 3.5 2", 3, "expected a whole number"),
    ("uai", "2 3 2", "2 0 2", 3, "'1' has no states"),
    ("uai", "2 3 2", "2 2000000000 2", 3, "'1' has 2,000,000,000 states"),
    ("uai", "0.5 0.25\n", "0.5 0.25\n2 1 0", 13, "goes on after the last table"),
]


@pytest.fixture
def refusal(tmp_path):
    def refusal(text):
        path = tmp_path / "model"
        path.write_text(text, "utf-8")
        with pytest.raises(InputError) as caught:
            Model.read(path)
        assert str(caught.value).startswith(str(path))
        return str(caught.value).removeprefix(str(path))

    return refusal


@pytest.mark.parametrize(("sample", "old", "new", "line", "message"), MISTAKES)
def test_a_mistake_is_named_with_its_place(sample, old, new, line, message, refusal):
    said = refusal(TEXTS[sample].replace(old, new, 1))
    assert said.startswith(f", line {line}: ")
    assert message in said


@pytest.mark.parametrize("text", [BIF, XMLBIF, NET, NET_CLASS, XDSL, UAI], ids=range(6))
def test_a_file_cut_anywhere_is_refused(text, refusal):
    last_word = re.search(r"\S+\s*\Z", text).start()
    for length in range(0, last_word, 3):
        assert refusal(text[:length])
    assert "it may be cut short" in refusal(text[: text.index("0.45")])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "the file is empty"),
        ("A,B\nlo,x\n", "not a model in BIF, XMLBIF, Hugin NET, GeNIe XDSL or UAI"),
        ("<html></html>", "starts with <html>"),
        ("network n {}", "no variables"),
        (BIF[: BIF.index("probability ( C")], "line 9: 'C' has no table"),
        ("MARKOV 99999999999 2 2", "cut short"),
        (f"MARKOV 3 9999 9999 9999 1 3 0 1 2 {9999**3} 1", "cut short"),
    ],
)
def test_files_that_hold_no_model(text, message, refusal):
    assert message in refusal(text)


@pytest.mark.parametrize(
    ("body", "message"),
    [("default 1, 0;", "would have about 1e18"), ("table 1, 0;", "needs about"), ("", "missing")],
)
def test_a_huge_table_in_a_tiny_file(body, message, refusal):
    names = [f"v{index}" for index in range(60)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in names)
    assert message in refusal(f"{text} probability ({' '.join(names)}) {{ {body} }}")


def test_rows_near_one_give_one_warning_that_names_the_worst(tmp_path):
    path = tmp_path / "model"
    path.write_text(BIF.replace("0.3, 0.7", "0.3, 0.69").replace("0.9, 0.1", "0.9, 0.101"))
    with pytest.warns(BiowarpWarning, match="line 22: .* 0.99, not 1; it and 1 other row") as said:
        model = Model.read(path)
    assert len(said) == 1
    assert model.tables["C"][0, 2, 0] == pytest.approx(0.3 / 0.99)
