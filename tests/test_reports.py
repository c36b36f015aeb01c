"""Every output format in every mode, from hits that are spelled out here or taken from BLAST+."""

import base64
import dataclasses
import hashlib
import io
import json
import math
import os
import re
import shutil
import subprocess
from html import unescape
from html.parser import HTMLParser

import numpy as np
import pytest
from Bio import SearchIO
from Bio.Seq import reverse_complement, translate

from biowarp import Alignment, BiowarpWarning, Hit, InputError, OptionError, QueryHits
from biowarp.homology.hits import hits_to_pandas
from biowarp.homology.reports.columns import COLUMNS
from biowarp.homology.reports.context import ReportContext
from biowarp.homology.reports.formats import Format, Report
from biowarp.sequences.scoring import load_scoring

HOSTILE = "<script>alert(1)</script></noscript></pre>\"'><img/src=x/onerror=alert(1)>&amp;{0}%s"

CHROMOSOME = "GGGGGACGTTGCAAGCGGGGGGCTTTCAACGTGG"
READ = "TTACGTUGCAAGCA"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def hit(query_part, target_part, query_row, target_row, frames=(0, 0), **fields):
    same = sum(map(str.__eq__, query_row, target_row))
    alignment = Alignment(
        **dict(zip(("query_start", "query_end"), query_part, strict=True)),
        **dict(zip(("target_start", "target_end"), target_part, strict=True)),
        **dict(zip(("query_frame", "target_frame"), frames, strict=True)),
        identities=same,
        positives=fields.pop("positives", same),
        gap_openings=len(re.findall("-+", f"{query_row} {target_row}")),
        query_row=query_row,
        target_row=target_row,
    )
    usual = {"query_id": "q", "query_index": 0, "query_length": len(READ)}
    usual |= {"target_id": "t", "target_index": 0, "target_length": len(CHROMOSOME)}
    usual |= {"target_title": "t a\ttarget", "score": 20, "evalue": 1.234e-5, "bit_score": 19.25}
    return Hit(alignment=alignment, **usual | fields)


def query(*hits, **fields):
    usual = {"query_id": "q", "query_title": "q a\tquery", "query_index": 0, "query_sequence": READ}
    usual |= {"query_length": hits[0].query_length if hits else len(READ)}
    return QueryHits(hits=hits, **usual | {"masked_residues": 0, "truncated": False} | fields)


def render(outfmt, mode, *queries, targets=(("t", 34),), **context):
    usual = {"database": "db", "scoring": load_scoring(), "has_statistics": True, "mode": mode}
    usual |= {"target_count": len(targets), "target_residues": sum(size for _, size in targets)}
    described = ReportContext(target_sizes=lambda: iter(targets), **usual | context)
    report = Report(Format.parse(outfmt), described)
    return "".join([*report.opening(), *map(report.section, queries), report.closing(len(queries))])


def rows(text):
    return [line.split("\t") for line in text.splitlines() if not line.startswith(("@", "#"))]


FORWARD = hit((2, 13), (5, 16), "ACGTTGCAAGC", "ACGTTGCAAGC", (1, 1), query_covered=12)
BACKWARD = hit((2, 14), (20, 32), "ACGTTGCAAGCA", "ACGTTGAAAGCC", (1, -1), query_covered=12)
GAPPED_BACKWARD = hit((2, 13), (21, 32), "ACGTTGC-AAGC", "ACGTTG-AAAGC", (1, -1))
EXAMPLES = {
    "blastp": query(hit((1, 5), (3, 8), "MK-VW", "MRAVW", positives=4)),
    "blastn": query(FORWARD, BACKWARD),
    "blastx": query(hit((1, 10), (3, 7), "M-KW", "MARW", (-2, 0), positives=3)),
    "tblastn": query(hit((1, 5), (3, 12), "MAKW", "M-RW", (0, -2), positives=3)),
}
NO_STATISTICS = query(dataclasses.replace(FORWARD, evalue=math.nan, bit_score=math.nan))


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("blastp", ["2 5 4 8 N/A 1 1 1/1 29 29 15"]),
        ("blastn", ["3 13 6 16 plus 1 1 1/1 86 79 32", "3 14 32 21 minus 1 -1 1/-1 86 86 35"]),
        ("blastx", ["10 2 4 7 N/A -2 0 -2/0 64 64 12"]),
        ("tblastn", ["2 5 12 4 N/A 0 -2 0/-2 29 29 26"]),
    ],
)
def test_positions_strands_frames_and_cover(mode, expected):
    columns = "qstart qend sstart send sstrand qframe sframe frames qcovs qcovhsp scovhsp qtitle"
    found = rows(render(f"6 {columns}", mode, EXAMPLES[mode]))
    assert found == [[*line.split(), "q a query"] for line in expected]


@pytest.mark.parametrize("mode", EXAMPLES)
def test_biopython_reads_each_mode(mode):
    text = render("7 std sstrand qframe sframe frames qcovs qseq sseq", mode, EXAMPLES[mode])
    (result,) = SearchIO.parse(io.StringIO(text), "blast-tab", comments=True)
    assert result.program == mode
    for hsp, ours in zip(result["t"], EXAMPLES[mode].hits, strict=True):
        found = ours.alignment
        assert hsp.query_range == (found.query_start, found.query_end)
        assert hsp.hit_range == (found.target_start, found.target_end)
        assert (hsp.query_strand < 0, hsp.hit_strand < 0) == (
            found.query_frame < 0,
            found.target_frame < 0,
        )


def test_pandas_has_every_column_of_a_hit():
    table = hits_to_pandas([BACKWARD], [name for name in COLUMNS if name != "qtitle"])
    assert table.loc[0, ["sstart", "send", "sstrand"]].tolist() == [32, 21, "minus"]
    with pytest.raises(OptionError, match="by_query"):
        hits_to_pandas([BACKWARD], "qtitle")


@pytest.mark.parametrize("text", ["sam qseqid", "html std", "0 std", "jsonl nothing", "bam", ""])
def test_a_wrong_format_is_refused(text):
    with pytest.raises(OptionError):
        Format.parse(text)


def test_only_some_columns_spare_the_traceback():
    assert all(Format.parse(name).needs_alignments for name in ("SAM", "html", "jsonl", "6 frames"))
    assert not Format.parse("jsonl qtitle sseqid score").needs_alignments


def test_format_0_groups_the_places_of_a_target():
    text = render("0", "blastn", EXAMPLES["blastn"])
    assert text.count("t a target") == 1
    assert text[text.index("\n>") :] == (
        "\n>t a\ttarget\nLength=34\n\n"
        " Score = 19.2 bits (20),  Expect = 1.23e-05\n"
        " Identities = 11/11 (100%), Gaps = 0/11 (0%)\n"
        " Strand=Plus/Plus\n\n"
        "Query  3   ACGTTGCAAGC  13\n"
        "           |||||||||||\n"
        "Sbjct  6   ACGTTGCAAGC  16\n\n\n"
        " Score = 19.2 bits (20),  Expect = 1.23e-05\n"
        " Identities = 10/12 (83%), Gaps = 0/12 (0%)\n"
        " Strand=Plus/Minus\n\n"
        "Query  3   ACGTTGCAAGCA  14\n"
        "           |||||| |||| \n"
        "Sbjct  32  ACGTTGAAAGCC  21\n"
    )


def test_format_0_counts_by_threes_and_skips_a_line_of_gaps():
    long = hit((9, 192), (0, 121), "W" * 60 + "-" * 60 + "K", "W" * 120 + "R", (-3, 0))
    lines = render("0", "blastx", query(long)).splitlines()
    assert " Frame = -3" in lines
    assert [line.split()[1:] for line in lines if line.startswith("Query ")] == [
        ["192", "W" * 60, "13"],
        ["-" * 60],
        ["12", "K", "10"],
    ]
    assert lines[-2] == " " * 12 + "+"


def write_genes(folder):
    """Genes on both strands, a chromosome with two changed copies, and the protein of one."""
    random = np.random.default_rng(1)

    def bases(count):
        return "".join(random.choice(list("ACGT"), count))

    gene = "".join(codon for codon in (bases(3) for _ in range(100)) if translate(codon) != "*")
    changed = gene[:60] + gene[66:100] + "N" + gene[101:150] + "AAA" + gene[150:]
    files = {
        "genes": {"a": bases(7) + gene + bases(4), "b": bases(5) + reverse_complement(gene)},
        "genome": {"t": bases(100) + gene[:200] + bases(801) + reverse_complement(changed) + "AC"},
        "protein": {"p": "MM" + translate(changed)},
    }
    for name, records in files.items():
        (folder / name).write_text("".join(f">{key}\n{text}\n" for key, text in records.items()))
    return files


INPUTS = {
    "blastp": ("protein", "protein"),
    "blastn": ("genes", "genome"),
    "blastx": ("genes", "protein"),
    "tblastn": ("protein", "genome"),
}


@needs("blastn")
@pytest.mark.parametrize("mode", INPUTS)
def test_the_hits_of_blast_come_out_as_blast_prints_them(tmp_path, mode):
    write_genes(tmp_path)

    def blast(outfmt):
        options = ["-task", "blastn"] if mode == "blastn" else ["-seg", "no"]
        inputs = ["-query", INPUTS[mode][0], "-subject", INPUTS[mode][1], "-evalue", "1e-9"]
        command = [mode, *options, *inputs, "-outfmt", outfmt]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    outfmt = (
        "6 qstart qend sstart send qframe sframe positive qseq sseq sstrand frames btop gapopen"
    )
    table, hits = blast(outfmt), []
    for row in rows(table):
        *ends, query_frame, target_frame, positives = map(int, row[:7])
        parts = [(min(pair) - 1, max(pair)) for pair in (ends[:2], ends[2:])]
        frames = (0, 0) if mode == "blastp" else (query_frame, target_frame)
        hits.append(hit(*parts, *row[7:9], frames, positives=positives))
    assert render(outfmt, mode, query(*hits)) == table != ""

    def alignments(text):
        return re.findall(r"^(?: Identities.*| Strand=.*| Frame.*|Query  .*\n.*\n.*)", text, re.M)

    assert alignments(render("0", mode, query(*hits))) == alignments(blast("0"))


def test_sam_for_dna():
    lost = query(query_id="lost", query_sequence="ACU*XR")
    text = render("sam", "blastn", query(GAPPED_BACKWARD, FORWARD, BACKWARD), lost)
    assert re.match(r"@HD\tVN:1.6\t.*\n@SQ\tSN:t\tLN:34\n@PG\tID:biowarp\t.*\nq\t", text)
    figures = "ZE:f:1.23e-05 ZB:f:19.2 ZI:f:"
    assert [" ".join(row) for row in rows(text)] == [
        f"q 16 t 22 255 1S4M1D1I6M2S * 0 0 TGCTTGCAACGTAA * AS:i:20 NM:i:2 {figures}83.333",
        f"q 256 t 6 255 2H11M1H * 0 0 ACGTTGCAAGC * AS:i:20 NM:i:0 {figures}100.000",
        f"q 272 t 21 255 12M2H * 0 0 TGCTTGCAACGT * AS:i:20 NM:i:2 {figures}83.333",
        "lost 4 * 0 0 * * 0 0 ACTNNR *",
    ]


@pytest.mark.parametrize(
    ("mode", "fields", "tags"),
    [
        ("blastp", "0 t 4 255 1H2M1D2M9H", "NM:i:2 ZS:i:2 ZQ:Z:MKVW"),
        ("blastx", "16 t 4 255 1H1M1D2M", "NM:i:2 ZS:i:10 ZQ:Z:MKW ZF:i:-2"),
        ("tblastn", "16 t 4 255 27H6M3I3M3H", "ZS:i:2 ZQ:Z:MAKW ZF:i:-2"),
    ],
)
def test_sam_keeps_amino_acids_out_of_the_sequence_field(mode, fields, tags):
    mapped, unmapped = rows(render("sam", mode, EXAMPLES[mode], query()))
    assert (mapped[1:6], mapped[9], unmapped[9]) == (fields.split(), "*", "*")
    assert [tag for tag in mapped[11:] if tag[:2] not in ("AS", "ZE", "ZB", "ZI")] == tags.split()


def samtools(*arguments, text=None):
    done = subprocess.run(
        ["samtools", *map(str, arguments)], input=text, capture_output=True, text=True, check=True
    )
    assert done.stderr == ""
    return done.stdout


@needs("samtools")
@pytest.mark.parametrize("mode", EXAMPLES)
def test_sam_survives_sorting_into_bam(tmp_path, mode):
    text = render("sam", mode, EXAMPLES[mode], query(query_id="lost"))
    samtools("sort", "-o", tmp_path / "hits.bam", text=text)
    samtools("index", tmp_path / "hits.bam")
    assert [row[:12] for row in rows(samtools("view", tmp_path / "hits.bam"))] == [
        row[:12] for row in rows(text)
    ]


@needs("samtools")
def test_samtools_finds_the_same_differences_from_the_reference(tmp_path):
    (tmp_path / "t.fa").write_text(f">t\n{CHROMOSOME}\n>u\nACNT\n")
    unknown = hit((0, 4), (0, 4), "ACNT", "ACNT", (1, 1), target_id="u", query_length=4)
    queries = query(GAPPED_BACKWARD, FORWARD, BACKWARD), query(unknown, query_sequence="ACNT")
    text = render("sam", "blastn", *queries, targets=[("t", 34), ("u", 4)])
    # It would say on stderr where it disagrees with NM.
    recomputed = rows(samtools("calmd", "-", tmp_path / "t.fa", text=text))
    assert [row[-1] for row in recomputed] == ["MD:Z:4^T6", "MD:Z:11", "MD:Z:0G4T6", "MD:Z:2N1"]


def test_names_that_sam_forbids_are_changed_by_rule():
    found = dataclasses.replace(FORWARD, target_id="=chr1(+)é")
    queries = [query(found, query_id=name, query_index=7) for name in ("@a|b", "*", "n" * 255)]
    with pytest.warns(BiowarpWarning, match="SAM forbids") as caught:
        text = render("sam", "blastn", *queries, targets=[(found.target_id, 34), ("a*=@|", 1)])
    assert len(caught) == 2
    assert re.findall(r"SN:(\S+)", text) == ["%3Dchr1%28+%29%C3%A9", "a*=@|"]
    assert [(row[0], row[2]) for row in rows(text)] == [
        (name, "%3Dchr1%28+%29%C3%A9") for name in ("%40a|b", "%2A", "n" * 252 + "~7")
    ]


def test_sam_refuses_two_targets_of_one_name():
    many = [(f"t{number}", 9) for number in range(10_000)]
    assert render("sam", "blastn", targets=many).count("@SQ") == len(many)
    with pytest.raises(InputError, match="db: more than one target is named 't77'"):
        render("sam", "blastn", targets=[*many, ("t77", 5)])


def strict_json(text):
    assert text.isascii()
    return [json.loads(line, parse_constant=pytest.fail) for line in text.splitlines()]


@pytest.mark.parametrize("mode", EXAMPLES)
def test_json_has_the_values_of_the_table(mode):
    every = " ".join(COLUMNS)
    objects = strict_json(render(f"jsonl {every} std", mode, EXAMPLES[mode], query()))
    for found, row in zip(objects, rows(render(f"6 {every}", mode, EXAMPLES[mode])), strict=True):
        expected = {
            name: COLUMNS[name].kind(cell) for name, cell in zip(COLUMNS, row, strict=True)
        } | {"stitle": "t a\ttarget", "qtitle": "q a\tquery"}
        assert repr(found) == repr(expected)  # with the types and the order


def test_json_keeps_any_title():
    title = HOSTILE + "\\\u2028\x85é\x01"
    text = render("jsonl qtitle", "blastn", query(FORWARD, query_title=title))
    assert strict_json(text) == [{"qtitle": title}]


def test_without_statistics_no_format_shows_nan():
    (found,) = strict_json(render("jsonl", "blastn", NO_STATISTICS, has_statistics=False))
    assert (found["evalue"], found["bitscore"], found["score"]) == (None, None, 20)
    for outfmt in ("0", "sam", "html"):
        text = render(outfmt, "blastn", NO_STATISTICS, has_statistics=False)
        assert not re.search(r"\bnan\b", text)


class Elements(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def page_named(name):
    named = {"target_id": name, "target_title": f"{name} about {name}"}
    hits = [
        dataclasses.replace(FORWARD, evalue=1e-60, **named),
        dataclasses.replace(GAPPED_BACKWARD, evalue=2e-9, target_index=1),
        dataclasses.replace(BACKWARD, evalue=3.0, target_index=1),
    ]
    first = query(*hits, query_id=name, query_title=f"{name} about {name}", truncated=True)
    scoring = dataclasses.replace(load_scoring(), name=name)
    return render("html", "blastn", first, query(query_index=1), database=name, scoring=scoring)


def test_users_text_adds_nothing_to_the_page():
    hostile, plain = (Elements(page_named(name)).found for name in (HOSTILE, "plain"))
    assert [(tag, list(named)) for tag, named in hostile] == [
        (tag, list(named)) for tag, named in plain
    ]
    assert unescape(page_named(HOSTILE)).replace(HOSTILE, "plain") == unescape(page_named("plain"))


def test_the_page_refers_to_nothing_outside_it():
    page = page_named("plain")
    links = [named.get("href") or named.get("src") for _, named in Elements(page).found]
    assert set(links) == {None, "data:,"}
    assert not re.search(r"https?:|url\(|@import", page)


def test_the_picture_places_each_hit_below_the_better_ones_that_it_overlaps():
    parts = [(0, 100), (150, 200), (50, 160), (0, 20), (199, 200)]
    hits = [hit(part, (0, 1), "W", "W", query_length=200) for part in parts]
    bars = [
        (named["x"], named["width"], int(named["y"]) // 9)
        for tag, named in Elements(render("html", "blastp", query(*hits))).found
        if tag == "rect" and "class" in named
    ]
    assert bars == [
        ("0.00%", "50.00%", 0),
        ("75.00%", "25.00%", 0),
        ("25.00%", "55.00%", 1),
        ("0.00%", "10.00%", 1),
        ("99.50%", "0.50%", 1),
    ]


VISIT = """
addEventListener("load", () => {
  const texts = (css) => [...document.querySelectorAll(css)].map((each) => each.textContent);
  const sorted = (column) => {
    document.querySelectorAll("th button")[column].click();
    return texts("tbody tr:first-child td:first-child").join("");
  };
  const seen = { names: texts("td button"), options: texts("option") };
  seen.colours = ["different", "gap"].map((kind) => texts(`pre .${kind}`).join(""));
  seen.orders = [3, 3, 5, 6, 0].map(sorted);
  document.querySelector("td button").click();
  seen.shown = [...document.querySelectorAll("pre")].map((pre) => pre.checkVisibility());
  seen.images = document.images.length;
  const list = document.querySelector("select");
  list.selectedIndex = 1;
  list.dispatchEvent(new Event("change"));
  seen.second = texts("#view .nothing");
  document.body.textContent = JSON.stringify(seen);
});
"""


@needs("chromium")
def test_the_page_works_in_a_browser(tmp_path):
    digest = base64.b64encode(hashlib.sha256(VISIT.encode()).digest()).decode()
    page = page_named(HOSTILE).replace("script-src ", f"script-src 'sha256-{digest}' ")
    (tmp_path / "page.html").write_text(f"{page}<script>{VISIT}</script>", "utf-8")
    options = [
        *("--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"),
        *("--disable-component-update", "--disable-sync", "--disable-quic"),
        f"--user-data-dir={tmp_path / 'profile'}",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    command = ["chromium", *options, "--dump-dom", (tmp_path / "page.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert json.loads(unescape(re.search("<body>(.*)</body>", shown, re.S)[1])) == {
        "names": [HOSTILE, "t", "t"],
        "options": [f"(3) {HOSTILE}", "(0) q"],
        "colours": ["CAAC", "C--A"],
        "orders": ["123", "321", "123", "312", "123"],
        "shown": [False, True, True],
        "images": 0,
        "second": ["No hits found."],
    }
