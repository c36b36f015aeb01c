"use strict";

// Draws the part of the alignment that is in sight; page.py packs the arrays.

const GROUPS = {
  protein: [
    ["blue", "AILMFWVJ", "hydrophobic"],
    ["red", "KRO", "positive"],
    ["magenta", "DE", "negative"],
    ["green", "NQST", "polar"],
    ["cyan", "HY", "aromatic"],
    ["pink", "CU", "cysteine"],
    ["orange", "G", "glycine"],
    ["yellow", "P", "proline"],
  ],
  nucleotide: [
    ["green", "A", "A"],
    ["blue", "C", "C"],
    ["orange", "G", "G"],
    ["red", "TU", "T or U"],
  ],
};
const CONFIDENCES = [
  ["green", 90, "90% or more"],
  ["cyan", 70, "70% or more"],
  ["yellow", 50, "50% or more"],
  ["orange", 30, "30% or more"],
  ["red", 0, "less"],
];
const TRACKS = ["conservation", "confidence"];
const RULER_HEIGHT = 20;
const TRACK_HEIGHT = 32;
const CONSENSUS_HEIGHT = 20;
const TOP = RULER_HEIGHT + TRACKS.length * TRACK_HEIGHT + CONSENSUS_HEIGHT;
const ROW_PER_CELL = 4 / 3;
const SMALLEST_LETTER = 8;
const TICK_SPACING = 70;
const NAME_WIDTHS = [100, 260];
const LARGEST_EXTENT = 8e6; // pixels; browsers cannot scroll much further
const LETTER_FONT = 'ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';
const LABEL_FONT = "12px system-ui, sans-serif";
const HINT = "Point at a residue for its position and figures.";
const [DOT, TILDE, T, U] = [...".~TU"].map((letter) => letter.charCodeAt(0));

const byId = (id) => document.getElementById(id);
const [scroller, detail, overview] = ["scroller", "detail", "overview"].map(byId);
const kind = document.querySelector("main").dataset.kind;
const number = (value) => value.toLocaleString("en");
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

const groupOf = [];
for (const [colour, letters] of GROUPS[kind]) {
  for (const letter of letters) groupOf[letter.charCodeAt(0)] = colour;
}

let data, theme, thumbnail;
// A place counts the columns that are shown, and `view.columns` gives the column at each.
const view = { cell: 1, row: 1, left: 0, found: -1, columns: [] };

// The alignment

async function unpacked(name) {
  const text = atob(byId(`packed-${name}`).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

async function load() {
  const loaded = { columns: new Int32Array(await unpacked("steps")), starts: [0] };
  for (const name of ["characters", "consensus", "occupancy", ...TRACKS]) {
    loaded[name] = new Uint8Array(await unpacked(name));
  }
  for (let at = 1; at < loaded.columns.length; at++) loaded.columns[at] += loaded.columns[at - 1];
  for (const length of new Int32Array(await unpacked("lengths"))) {
    loaded.starts.push(loaded.starts.at(-1) + length);
  }
  loaded.titles = JSON.parse(new TextDecoder().decode(await unpacked("titles")));
  loaded.names = loaded.titles.map((title) => title.split(/[ \t]/, 1)[0]);
  return { ...loaded, height: loaded.titles.length, width: loaded.consensus.length };
}

// The first index at which the rising `columns` reach `column`.
function seek(columns, column, low = 0, high = columns.length) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (columns[middle] < column) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The index of the character in this cell, or -1.
function indexAt(row, column) {
  const at = seek(data.columns, column, data.starts[row], data.starts[row + 1]);
  return at < data.starts[row + 1] && data.columns[at] === column ? at : -1;
}

const isResidue = (character) => character !== DOT && character !== TILDE;

function colourOf(colouring, character, column) {
  if (!isResidue(character)) return null;
  if (colouring === "confidence") {
    return CONFIDENCES.find(([, least]) => data.confidence[column] >= least)[0];
  }
  const upper = character & ~0x20;
  const agrees = (kind === "nucleotide" && upper === U ? T : upper) === data.consensus[column];
  if (colouring === (agrees ? "different" : "conserved")) return null;
  return groupOf[upper] ?? "plain";
}

// Scrolling, by whole cells. A huge alignment moves by more than a pixel for each one scrolled.

function axes() {
  const axis = (count, size, room, scrolled, range) => {
    const shown = Math.max(room / size, 1);
    const last = Math.max(count - Math.floor(shown), 0);
    const first = range > 0 ? clamp(Math.round((scrolled / range) * last), 0, last) : 0;
    const offsetOf = (middle) => (last ? ((middle + 0.5 - shown / 2) / last) * range : 0);
    return { first, shown, stop: Math.min(first + Math.ceil(shown), count), offsetOf };
  };
  const { clientWidth, clientHeight, scrollLeft, scrollTop, scrollWidth, scrollHeight } = scroller;
  const room = clientWidth - view.left;
  return [
    axis(view.columns.length, view.cell, room, scrollLeft, scrollWidth - clientWidth),
    axis(data.height, view.row, clientHeight - TOP, scrollTop, scrollHeight - clientHeight),
  ];
}

function centreOn(place, row) {
  const [across, down] = axes();
  if (place !== null) scroller.scrollLeft = across.offsetOf(place);
  if (row !== null) scroller.scrollTop = down.offsetOf(row);
  draw();
}

// Drawing

function cleared(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  return pen;
}

function box(pen, colour, ...place) {
  pen.fillStyle = theme[colour];
  pen.fillRect(...place);
}

function write(pen, colour, text, x, y) {
  pen.fillStyle = theme[colour];
  pen.fillText(text, x, y);
}

function drawRows(pen, across, down) {
  const { cell, row: height } = view;
  const colouring = byId("colouring").value;
  for (let row = down.first; row < down.stop; row++) {
    const y = TOP + (row - down.first) * height;
    for (let place = across.first; place < across.stop; place++) {
      const [x, column] = [view.left + (place - across.first) * cell, view.columns[place]];
      const character = data.characters[indexAt(row, column)];
      const colour = character && colourOf(colouring, character, column);
      if (colour) box(pen, colour, x, y, cell, height);
      if (cell < SMALLEST_LETTER) continue;
      const letter = character ? String.fromCharCode(character) : "-";
      write(pen, character ? "text" : "muted", letter, x + cell / 2, y + height / 2 + 1);
    }
  }
}

function drawTracks(pen, across) {
  const { cell } = view;
  for (let place = across.first; place < across.stop; place++) {
    const [x, column] = [view.left + (place - across.first) * cell, view.columns[place]];
    TRACKS.forEach((name, track) => {
      const height = ((TRACK_HEIGHT - 4) * data[name][column]) / 100;
      const bottom = RULER_HEIGHT + (track + 1) * TRACK_HEIGHT;
      box(pen, name, x, bottom - height, cell - (cell >= SMALLEST_LETTER), height);
    });
    if (cell >= SMALLEST_LETTER && data.conservation[column]) {
      const code = data.consensus[column];
      const letter = String.fromCharCode(code === T && data.isRna ? U : code);
      const colour = data.conservation[column] >= 50 ? "text" : "muted";
      write(pen, colour, letter, x + cell / 2, TOP - CONSENSUS_HEIGHT / 2 + 1);
    }
  }
  pen.font = LABEL_FONT;
  const step = [10, 20, 50].find((each) => each * cell >= TICK_SPACING);
  for (let tick = Math.ceil((across.first + 1) / step) * step; tick <= across.stop; tick += step) {
    const x = view.left + (tick - 0.5 - across.first) * cell;
    write(pen, "muted", number(view.columns[tick - 1] + 1), x, RULER_HEIGHT / 2);
    box(pen, "muted", Math.floor(x), RULER_HEIGHT - 3, 1, 4);
  }
}

function drawNames(pen, down, height) {
  box(pen, "panel", 0, 0, view.left - 4, height);
  pen.beginPath();
  pen.rect(0, 0, view.left - 8, height);
  pen.clip();
  pen.textAlign = "left";
  TRACKS.forEach((name, track) => {
    const label = name[0].toUpperCase() + name.slice(1);
    write(pen, "muted", label, 8, RULER_HEIGHT + (track + 0.6) * TRACK_HEIGHT);
  });
  if (view.cell < SMALLEST_LETTER) return;
  write(pen, "muted", "Consensus", 8, TOP - CONSENSUS_HEIGHT / 2);
  for (let row = down.first; row < down.stop; row++) {
    write(pen, "text", data.names[row], 8, TOP + (row - down.first + 0.5) * view.row + 1);
  }
}

// Each pixel shows one cell, so that its cost does not grow with the alignment.
function sampled(width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = canvas.getContext("2d");
  const colouring = byId("colouring").value;
  for (let y = 0; y < height; y++) {
    const row = Math.floor((y * data.height) / height);
    for (let x = 0; x < width; x++) {
      const column = view.columns[Math.floor((x * view.columns.length) / width)];
      const character = data.characters[indexAt(row, column)];
      if (character) box(pen, colourOf(colouring, character, column) ?? "panel", x, y, 1, 1);
    }
  }
  return canvas;
}

function drawOverview(across, down) {
  const { clientWidth: width, clientHeight: height } = overview;
  const pen = cleared(overview, width, height);
  thumbnail ??= sampled(clamp(width, 1, view.columns.length), clamp(height, 1, data.height));
  pen.imageSmoothingEnabled = false;
  pen.drawImage(thumbnail, 0, 0, width, height);
  const span = (axis, count, size) => {
    const length = Math.max(((axis.stop - axis.first) / count) * (size - 2), 4);
    return [Math.min((axis.first / count) * (size - 2), size - 2 - length) + 1, length];
  };
  const [x, long] = span(across, view.columns.length, width);
  const [y, high] = span(down, data.height, height);
  Object.assign(pen, { strokeStyle: theme.text, lineWidth: 2 }).strokeRect(x, y, long, high);
}

function draw() {
  const [across, down] = axes();
  const { clientWidth: width, clientHeight: height } = scroller;
  Object.assign(detail.style, { width: `${width}px`, height: `${height}px` });
  const pen = cleared(detail, width, height);
  Object.assign(pen, { font: `${view.cell + 1}px ${LETTER_FONT}`, textAlign: "center" });
  drawRows(pen, across, down);
  drawTracks(pen, across);
  pen.save();
  drawNames(pen, down, height);
  pen.restore();
  box(pen, "line", 0, TOP - 1, width, 1);
  if (view.found >= down.first) {
    Object.assign(pen, { strokeStyle: theme.chosen, lineWidth: 2 });
    pen.strokeRect(1, TOP + (view.found - down.first) * view.row, width - 2, view.row);
  }
  drawOverview(across, down);
}

// Controls

function resize() {
  const [across, down] = axes();
  view.cell = Number(byId("zoom").value);
  view.row = Math.round(view.cell * ROW_PER_CELL);
  Object.assign(byId("extent").style, {
    width: `${Math.min(view.left + view.columns.length * view.cell, LARGEST_EXTENT)}px`,
    height: `${Math.min(TOP + data.height * view.row, LARGEST_EXTENT)}px`,
  });
  Object.assign(detail.style, { width: 0, height: 0 }); // or it would keep the old extent
  const middle = (axis) => (axis.first ? axis.first + axis.shown / 2 - 0.5 : 0);
  centreOn(middle(across), middle(down));
}

function recolour() {
  const style = getComputedStyle(document.documentElement);
  const others = ["plain", "text", "muted", "panel", "line", "chosen", ...TRACKS];
  const names = [...GROUPS.protein.map(([colour]) => colour), ...others];
  theme = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  thumbnail = null;
  const keys = byId("colouring").value === "confidence" ? CONFIDENCES : GROUPS[kind];
  byId("legend").replaceChildren(
    ...keys.map(([colour, , textContent]) => {
      const key = Object.assign(document.createElement("span"), { className: "key", textContent });
      key.style.setProperty("--colour", `var(--${colour})`);
      return key;
    }),
  );
}

function describe({ offsetX, offsetY }) {
  const [across, down] = axes();
  const column = view.columns[across.first + Math.floor((offsetX - view.left) / view.cell)];
  const row = down.first + Math.floor((offsetY - TOP) / view.row);
  const inRow = offsetY >= TOP && row < data.height;
  const parts = [];
  if (offsetX >= view.left && column !== undefined) {
    parts.push(`Column ${number(column + 1)}`);
    parts.push(...TRACKS.map((name) => `${name} ${data[name][column]}%`));
    const at = inRow ? indexAt(row, column) : -1;
    if (at >= 0 && isResidue(data.characters[at])) {
      const position = data.characters.subarray(data.starts[row], at + 1).filter(isResidue).length;
      parts.push(`${String.fromCharCode(data.characters[at])} at ${number(position)}`);
    }
  }
  if (inRow) parts.push(data.titles[row]);
  byId("status").textContent = parts.join(" \u00b7 ") || HINT;
}

function find(after) {
  const wanted = byId("find").value.trim().toLowerCase();
  const rows = data.titles.flatMap((title, row) =>
    wanted && title.toLowerCase().includes(wanted) ? [row] : [],
  );
  view.found = rows.find((row) => row > after) ?? rows[0] ?? -1;
  const place = `${number(rows.indexOf(view.found) + 1)} of ${number(rows.length)}`;
  const outcome = rows.length ? `${place}: ${data.titles[view.found]}` : "No such sequence.";
  byId("status").textContent = wanted ? outcome : HINT;
  centreOn(null, rows.length ? view.found : null);
}

function follow({ buttons, offsetX, offsetY }) {
  if (!buttons) return;
  const { clientWidth, clientHeight } = overview;
  centreOn((offsetX / clientWidth) * view.columns.length, (offsetY / clientHeight) * data.height);
}

function goTo(column) {
  centreOn(seek(view.columns, column), null);
}

function chooseColumns() {
  const [across] = axes();
  const middle = view.columns[Math.floor((across.first + across.stop) / 2)] ?? 0;
  const all = Array.from(data.occupancy.keys());
  const dense = all.filter((column) => data.occupancy[column] >= 50);
  byId("dense").disabled = [0, all.length].includes(dense.length);
  view.columns = byId("dense").checked && dense.length ? dense : all;
  thumbnail = null;
  resize();
  goTo(middle);
}

async function start() {
  byId("waiting").textContent = "Loading\u2026";
  data = await load();
  data.isRna = kind === "nucleotide" && !data.characters.some((each) => (each & ~0x20) === T);
  const longest = data.names.reduce((a, b) => (b.length > a.length ? b : a));
  const pen = Object.assign(detail.getContext("2d"), { font: LABEL_FONT });
  view.left = clamp(Math.ceil(pen.measureText(longest).width * 1.1) + 20, ...NAME_WIDTHS);
  [byId("waiting").hidden, byId("viewer").hidden] = [true, false];
  byId("status").textContent = HINT;
  recolour();
  chooseColumns();
  // A few long rows often start far before the others, which would leave the first view empty.
  const fullest = data.occupancy.reduce((a, b) => Math.max(a, b));
  const core = data.occupancy.findIndex((percent) => percent >= 0.8 * fullest);
  const [{ shown }] = axes();
  if (core > shown) goTo(core + shown / 3);

  const repaint = () => (recolour(), draw());
  scroller.onscroll = draw;
  detail.onpointermove = describe;
  overview.onpointerdown = overview.onpointermove = follow;
  window.onresize = () => (recolour(), resize());
  byId("zoom").oninput = resize;
  byId("dense").onchange = chooseColumns;
  byId("colouring").onchange = matchMedia("(prefers-color-scheme: dark)").onchange = repaint;
  byId("column").oninput = ({ target }) => target.value && goTo(target.value - 1);
  byId("find").oninput = () => find(-1);
  byId("find").onkeydown = ({ key }) => key === "Enter" && find(view.found);
  document.dispatchEvent(new Event("drawn"));
}

start().catch((error) => {
  Object.assign(byId("waiting"), { hidden: false, textContent: `Cannot be shown: ${error}` });
});
