"use strict";

const groups = JSON.parse(document.getElementById("groups").textContent);
const main = document.querySelector("main");
const table = document.getElementById("bins");
const tip = document.getElementById("tip");
const marks = [...document.querySelectorAll("[data-bin]")];

// Bins are known by their numbers as text, and the unbinned by "0".
let kept = null;

const binOf = (element) => element.closest?.("[data-bin]")?.dataset.bin ?? null;
const rowOf = (bin) => table.querySelector(`[data-bin="${bin}"]`);

function pick(pointed) {
  const bin = pointed ?? kept;
  main.classList.toggle("picking", bin !== null);
  for (const mark of marks) {
    mark.classList.toggle("picked", mark.dataset.bin === bin);
    mark.classList.toggle("kept", mark.dataset.bin === kept);
  }
}

function keep(bin) {
  kept = bin === kept ? null : bin;
  pick(null);
}

function reveal(row) {
  const scroller = table.parentElement;
  if (row.parentElement === table.tBodies[0]) {
    scroller.scrollTop = row.offsetTop - scroller.clientHeight / 2;
  }
}

function describe(element) {
  if (element.dataset.group === undefined) return element.dataset.tip;
  const [bases, depth, gc] = groups[element.dataset.group];
  const name = rowOf(binOf(element)).cells[0].textContent;
  return `${name} · ${bases.toLocaleString("en")} bases · depth ${depth}× · GC ${gc}%`;
}

function showTip({ target, clientX, clientY }) {
  const text = describe(target);
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
  tip.style.left = `${Math.max(0, Math.min(clientX + 12, room))}px`;
  tip.style.top = `${Math.max(0, clientY - tip.offsetHeight - 8)}px`;
}

function sortBy(heading) {
  const column = heading.cellIndex;
  const before = heading.getAttribute("aria-sort");
  const rising = before ? before === "descending" : column === 0;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
  const value = (row) => Number(row.cells[column].dataset.value) * (rising ? 1 : -1);
  const body = table.tBodies[0];
  body.append(...[...body.rows].sort((one, other) => value(one) - value(other)));
}

main.addEventListener("pointerover", (event) => pick(binOf(event.target)));
main.addEventListener("pointermove", showTip);
main.addEventListener("pointerleave", () => {
  tip.hidden = true;
  pick(null);
});
main.addEventListener("focusin", (event) => pick(binOf(event.target)));
main.addEventListener("click", ({ target }) => {
  const heading = target.closest("#bins thead th");
  if (heading) return sortBy(heading);
  keep(binOf(target));
  if (kept !== null && target.closest("svg")) reveal(rowOf(kept));
});
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape") keep(null);
  if (key === "Enter" && binOf(target) !== null) keep(binOf(target));
});
