"use strict";

// Shows one query at a time, built from the text of its <noscript> element; see page.py.

const LOADING_POLL_MS = 100;
const MOST_OPEN_AT_FIRST = 3;
const NAME_CELL = 1;
const ALIGNED_ROWS = /^(Query +\d* +)(\S+)(.*)\n(.*)\n(Sbjct +\d* +)(\S+)/gm;

const view = document.getElementById("view");
const filter = document.getElementById("filter");
const list = document.getElementById("queries");
const sections = [];
const collator = new Intl.Collator(undefined, { numeric: true });

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Alignments

function kindOf(query, mark, target) {
  if (query === "-" || target === "-") return "gap";
  if (query === target) return "identical";
  return mark === "+" ? "similar" : "different";
}

function colouredRuns(letters, kinds) {
  const runs = [];
  for (let start = 0, stop = 1; start < letters.length; stop++) {
    if (kinds[stop] !== kinds[start]) {
      runs.push(element("span", { className: kinds[start] }, letters.slice(start, stop)));
      start = stop;
    }
  }
  return runs;
}

function colour(pre) {
  const text = pre.textContent;
  let done = 0;
  pre.replaceChildren();
  for (const found of text.matchAll(ALIGNED_ROWS)) {
    const [whole, queryStart, query, queryEnd, marks, targetStart, target] = found;
    const kinds = [...query].map((letter, at) =>
      kindOf(letter, marks[queryStart.length + at], target[at]),
    );
    pre.append(
      text.slice(done, found.index) + queryStart,
      ...colouredRuns(query, kinds),
      `${queryEnd}\n${marks}\n${targetStart}`,
      ...colouredRuns(target, kinds),
    );
    done = found.index + whole.length;
  }
  pre.append(text.slice(done));
}

function setOpen(hit, open) {
  const pre = hit.querySelector("pre");
  if (open && !pre.childElementCount) colour(pre);
  hit.classList.toggle("open", open);
  hit.querySelector("button").setAttribute("aria-expanded", open);
}

// The table

function sortBy(table, hits, heading) {
  const current = heading.getAttribute("aria-sort");
  const reversed = current === "ascending" ? "descending" : "ascending";
  const order = current ? reversed : heading.dataset.order;
  const isText = heading.classList.contains("text");
  const compare = isText ? collator.compare : (a, b) => a - b;
  const keyed = hits.map((hit) => {
    const text = hit.rows[0].cells[heading.cellIndex].textContent;
    return { hit, key: isText ? text : parseFloat(text) };
  });
  // Ties keep the report's order, which also separates the E-values that print as 0.0.
  const sign = order === "ascending" ? 1 : -1;
  if (order !== heading.dataset.order) keyed.reverse();
  keyed.sort((a, b) => sign * compare(a.key, b.key));
  for (const { hit } of keyed) table.append(hit);
  table.querySelector("[aria-sort]").removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
}

function makeButton(cell, onclick) {
  const button = element("button", { type: "button", onclick }, cell.textContent);
  cell.replaceChildren(button);
  return button;
}

function linkBar(bar, hit, headings) {
  const cells = [...hit.rows[0].cells];
  const tip = document.createElementNS(bar.namespaceURI, "title");
  const facts = cells.map((cell, at) => `${headings[at]}: ${cell.textContent}`);
  tip.textContent = facts.slice(NAME_CELL).join("\n");
  bar.append(tip);
  bar.onclick = () => {
    setOpen(hit, true);
    hit.querySelector("button").focus({ preventScroll: true });
    hit.scrollIntoView();
  };
  for (const name of ["mouseenter", "focusin"]) {
    hit.addEventListener(name, () => bar.classList.add("chosen"));
  }
  for (const name of ["mouseleave", "focusout"]) {
    hit.addEventListener(name, () => bar.classList.remove("chosen"));
  }
}

function tools(hits) {
  const all = element("button", { type: "button" });
  const setAll = (open) => {
    for (const hit of hits) setOpen(hit, open);
    all.textContent = `${open ? "Hide" : "Show"} all alignments`;
    all.onclick = () => setAll(!open);
  };
  setAll(hits.length <= MOST_OPEN_AT_FIRST);
  const isDna = document.querySelector("h1 span").textContent === "blastn";
  const keys = ["identical", ...(isDna ? [] : ["similar"]), "different", "gap"].map((kind) =>
    element("span", { className: `key ${kind}` }, kind),
  );
  return element("div", { className: "tools" }, all, "In alignments:", ...keys);
}

function enliven(table) {
  const hits = [...table.tBodies];
  const headings = [...table.tHead.rows[0].cells];
  const headingTexts = headings.map((heading) => heading.textContent);
  const bars = view.querySelectorAll(".lanes rect");
  for (const heading of headings) makeButton(heading, () => sortBy(table, hits, heading));
  headings[0].setAttribute("aria-sort", "ascending");
  hits.forEach((hit, at) => {
    const toggle = () => setOpen(hit, !hit.classList.contains("open"));
    makeButton(hit.rows[0].cells[NAME_CELL], toggle);
    linkBar(bars[at], hit, headingTexts);
  });
  table.parentElement.before(tools(hits));
}

// The list of queries

function show(section) {
  if (!section || view.dataset.query === section.id) return;
  view.dataset.query = section.id;
  view.innerHTML = section.firstElementChild.textContent;
  const table = view.querySelector("table");
  if (table) enliven(table);
  list.value = section.id;
  window.scrollTo(0, 0);
}

function linkedSection() {
  return sections.find((section) => `#${section.id}` === location.hash);
}

function listMatches(candidates) {
  const wanted = filter.value.trim().toLowerCase();
  const options = document.createDocumentFragment();
  for (const { id, dataset } of candidates) {
    if ((dataset.title || dataset.name).toLowerCase().includes(wanted)) {
      const properties = { value: id, title: dataset.title, selected: id === view.dataset.query };
      options.append(element("option", properties, `(${dataset.hits}) ${dataset.name}`));
    }
  }
  list.append(options);
  const total = sections.length.toLocaleString("en");
  const count = wanted ? `${list.length.toLocaleString("en")} of ${total}` : total;
  const state = document.readyState === "loading" ? ", and loading\u2026" : "";
  document.getElementById("status").textContent = `Queries: ${count}${state}`;
}

// A large page is usable while it loads. Its last section may be incomplete until then.
function takeArrivals() {
  const loading = document.readyState === "loading";
  const arrivals = [...document.getElementsByTagName("section")].slice(
    sections.length,
    loading ? -1 : undefined,
  );
  for (const section of arrivals) sections.push(section);
  listMatches(arrivals);
  if (!view.dataset.query) show(linkedSection() ?? (loading && location.hash ? null : sections[0]));
  document.querySelector("nav").hidden = !loading && sections.length === 1;
  if (loading) setTimeout(takeArrivals, LOADING_POLL_MS);
}

function choose(id) {
  show(document.getElementById(id));
  history.replaceState(null, "", `#${id}`);
}

document.documentElement.classList.add("scripted");
list.onchange = () => choose(list.value);
filter.oninput = () => {
  list.replaceChildren();
  listMatches(sections);
};
filter.onkeydown = (event) => {
  if (event.key === "Enter" && list.length) choose(list.options[0].value);
};
window.onhashchange = () => show(linkedSection());
document.addEventListener("DOMContentLoaded", takeArrivals);
takeArrivals();
