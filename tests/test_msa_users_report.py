"""The HTML report of a multiple alignment."""

import base64
import hashlib
import json
import os
import re
import subprocess
from html import unescape

from test_msa_users_formats import alignment_of, random_rows
from test_reports import HOSTILE, Elements, needs

from biowarp.multiple.family import Generation

CURVE = [Generation(1000 + 50 * at, 900.0 + 60 * at, 0.5**at) for at in range(3)]

VISIT = """
document.addEventListener("drawn", () => {
  const seen = { images: document.images.length };
  const type = (id, value) => Object.assign(byId(id), { value }).dispatchEvent(new Event("input"));
  const point = (offsetX, offsetY) => (describe({ offsetX, offsetY }), byId("status").textContent);
  const [x, y] = [view.left + 1, TOP + 1];
  seen.first = point(x + 2 * view.cell, y);
  const pixel = detail.getContext("2d").getImageData(x, y, 1, 1).data;
  seen.colour = [...pixel];
  type("find", "LAST");
  seen.found = byId("status").textContent;
  type("column", 900);
  seen.stops = axes().map((axis) => axis.stop);
  byId("dense").click();
  type("column", 1);
  seen.dense = point(x + view.cell, y).split(" ", 2);
  document.body.textContent = JSON.stringify(seen);
});
"""


def page_of(tmp_path, pairs, **more):
    alignment_of(pairs, **more).write_report(tmp_path / "page.html")
    return (tmp_path / "page.html").read_text("utf-8")


def test_the_page_stands_alone_and_names_add_nothing_to_it(tmp_path):
    hostile, plain = (page_of(tmp_path, [(name, "MKV")]) for name in (HOSTILE, "plain"))
    assert Elements(hostile).found == Elements(plain).found
    assert not re.search(r"https?://|url\(|@import", plain)


def test_the_page_shows_the_curve_or_says_why_there_is_none(tmp_path):
    annealed = page_of(tmp_path, [("a", "MKV")], curve=CURVE)
    assert "2 generations took the objective from 1,000 to 1,100 (+10.00%)" in annealed
    assert annealed.count("<polyline") == 3
    slight = [Generation(best, 0.0, 0.0) for best in (10**6, 10**6 + 1)]
    assert "to 1,000,001 (under 0.01%)" in page_of(tmp_path, [("a", "MKV")], curve=slight)
    flat = page_of(tmp_path, [("a", "MKV")], curve=[Generation(0, 0.0, 0.0)] * 2)
    assert "found nothing better" in flat
    assert "No generation was run" in page_of(tmp_path, [("a", "MKV")], curve=CURVE[:1])
    assert "Nothing was annealed" in page_of(tmp_path, [("a", "MKV")], method="large")


@needs("chromium")
def test_the_page_works_in_a_browser(tmp_path):
    rows = ["M-k" + row for row in random_rows(200, 897)]
    titles = [HOSTILE, *(f"s{at}" for at in range(198)), "the last"]
    digest = base64.b64encode(hashlib.sha256(VISIT.encode()).digest()).decode()
    page = page_of(tmp_path, list(zip(titles, rows, strict=True)), curve=CURVE)
    page = page.replace("script-src ", f"script-src 'sha256-{digest}' ")
    (tmp_path / "page.html").write_text(
        page.replace("<main", f"<script>{VISIT}</script><main"), "utf-8"
    )
    options = [
        *("--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"),
        *("--disable-component-update", "--disable-sync", "--disable-quic"),
        *(f"--user-data-dir={tmp_path / 'profile'}", "--virtual-time-budget=60000"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    command = ["chromium", *options, "--dump-dom", (tmp_path / "page.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert json.loads(unescape(re.search("<body>(.*)</body>", shown, re.S)[1])) == {
        "images": 0,
        "first": f"Column 3 · conservation 100% · confidence 0% · k at 2 · {HOSTILE}",
        "colour": [0xA9, 0xCD, 0xF5, 0xFF],
        "found": "1 of 1: the last",
        "stops": [900, 200],
        "dense": ["Column", "3"],
    }
