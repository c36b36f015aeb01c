import pytest

from biowarp.binning.reads.sheet import read_sample_sheet
from biowarp.binning.reads.sources import Library, Sample
from biowarp.errors import BiowarpWarning, InputError
from biowarp.files.tables import read_table

SHEET = "sample,fastq_1,fastq_2\ngüt,in/a_1.fq,in/a_2.fq\n007,in/b.fq,\ngüt,in/c.fq\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("a_1", "a_2", "b", "c"):
        (tmp_path / "in" / f"{name}.fq").touch()

    def read_sheet(text, encoding="utf-8"):
        (tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
        return read_sample_sheet(tmp_path / "sheet.csv")

    return read_sheet


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize(
    "text",
    [
        SHEET,
        SHEET.replace(",", ";"),
        SHEET.replace(",", "\t").replace("\n", "\r\n"),
        SHEET.replace(",", " , ").replace("\n", "\r").rstrip(),
        SHEET.replace("güt,", '"güt" ,').replace("/", "\\"),
        SHEET.replace("b.fq,", "b.fq,NA").replace("\n", "\n,,\n\n# note\n"),
        SHEET.replace("sample,fastq_1,fastq_2", "#Sample ID, Read 1 ,R2"),
        SHEET.replace("fastq", "short_reads").replace("_2\n", "_2,name,long_reads\n"),
        SHEET.replace("007", "sample,fastq_1,fastq_2\n007"),
        'sep=,\nSamples; of "May, 2024\n\n' + SHEET,
    ],
)
def test_sheets_as_people_save_them(tmp_path, read, text, encoding):
    folder = tmp_path / "in"
    assert read(text, encoding) == [
        Sample("güt", (Library(folder / "a_1.fq", folder / "a_2.fq"), Library(folder / "c.fq"))),
        Sample("007", (Library(folder / "b.fq"),)),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "it is empty"),
        ("PK\x03\x04", "spreadsheet"),
        ("sample,fastq_1\n", "no samples"),
        ("a,in/b.fq\n", "no header with 'sample' and 'fastq_1'"),
        ("sample,data\na,in/b.fq\n", "no header with 'fastq_1'"),
        ("sample,r1,forward\n", "line 1: both 'r1' and 'forward'"),
        (SHEET + ",in/b.fq\n", "line 5: the sample is blank"),
        (SHEET + "x,,in/b.fq\n", "line 5: the sample 'x' has no file under fastq_1"),
        (SHEET + "x,y,in/a_1.fq,in/a_2.fq\n", "line 5: this row has more cells"),
        (SHEET + '"x,in/b.fq\ny,in/c.fq\n', "line 5: .* double quotes"),
        (SHEET + "x,b.fq\n", "line 5: there is no file .*b.fq; paths start at the sheet's"),
        (SHEET + "x,s3://bucket/b.fq\n", "line 5: .* download it"),
    ],
)
def test_bad_sheets_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_files_that_are_left_out_get_a_warning(read):
    with pytest.warns(BiowarpWarning, match="under 'fatsq_2' are not read"):
        read(SHEET.replace("fastq_2", "fatsq_2"))
    with pytest.warns(BiowarpWarning, match="line 3: skipped"):
        assert len(read(SHEET.replace("007", "#007"))) == 1


def test_numbers_take_a_decimal_comma_unless_it_is_ambiguous(tmp_path):
    (path := tmp_path / "t.csv").write_text("Speed;name\n1,5\n0,125\n-2.5e3\n1,234\nfast\n")
    *good, ambiguous, bad = read_table(path, {"speed": (), "name": ()}, required=["speed"])
    assert [row.number("speed") for row in good] == [1.5, 0.125, -2500]
    with pytest.raises(InputError, match=r"line 5: .* write 1\.234 or 1234"):
        ambiguous.number("speed")
    with pytest.raises(InputError, match="line 6: speed must be a number"):
        bad.number("speed")
