// Sorts and filters the table, and moves its baseline. The page is whole without this.
"use strict";

/**
 * @typedef {object} Row
 * @property {HTMLTableRowElement} element
 * @property {string} model With its quant.
 * @property {string} quant
 * @property {string} test
 * @property {string} text All that the search looks in.
 * @property {boolean} failed
 * @property {number[]} speeds NaN where a column has none.
 */

const table = /** @type {HTMLTableElement} */ (document.querySelector("table.reading"));
const form = /** @type {HTMLFormElement} */ (document.getElementById("controls"));
const headings = [...table.rows[0].cells];
const rows = [...table.tBodies[0].rows].map(readRow);
/** The heading that the rows are sorted by. A direction of 0 leaves them in the page's order. */
const sorting = { heading: 0, direction: 0 };
/** A browser takes seconds to lay out thousands of rows, so the rest wait to be asked for. */
let mostRows = 400;

/** @param {string} name @returns {HTMLInputElement & HTMLSelectElement} */
function control(name) {
  return /** @type {HTMLInputElement & HTMLSelectElement} */ (form.elements.namedItem(name));
}

/** @param {HTMLTableRowElement} element @returns {Row} */
function readRow(element) {
  const [head, ...cells] = element.cells;
  /** @param {string} selector */
  const part = (selector) => head.querySelector(selector)?.textContent ?? "";
  return {
    element, model: part(".model").trim(), quant: part(".quant"), test: part(".test"), text: (head.textContent ?? "").toLowerCase(),
    failed: cells.some((cell) => cell.classList.contains("failed")), speeds: cells.map((cell) => Number(cell.dataset.speed)),
  };
}

/** @param {Row} row @param {number} column @returns {number} NaN unless both have a speed. */
function ratio(row, column) {
  return row.speeds[column] / row.speeds[control("baseline").selectedIndex];
}

/** @returns {void} */
function showChanges() {
  const baseline = control("baseline").selectedIndex;
  for (const row of rows) {
    row.speeds.forEach((_, column) => {
      const change = 100 * (ratio(row, column) - 1), place = row.element.cells[column + 1].querySelector("i");
      if (place) place.textContent = column === baseline || Number.isNaN(change) ? "" : `${change <= -0.05 ? "-" : "+"}${Math.abs(change).toFixed(1)}%`;
    });
  }
}

/** @returns {Row[]} Rows without a figure come last in either direction. */
function sorted() {
  const { heading, direction } = sorting;
  if (direction === 0) return rows;
  if (heading === 0) {
    const names = new Intl.Collator("en", { numeric: true });
    return [...rows].sort((a, b) => direction * names.compare(a.model, b.model));
  }
  /** @param {Row} row */
  const key = (row) => (control("order").value === "change" ? ratio(row, heading - 1) : row.speeds[heading - 1]);
  return [...rows].sort((a, b) => Number(Number.isNaN(key(a))) - Number(Number.isNaN(key(b))) || direction * (key(a) - key(b)) || 0);
}

/** @returns {void} */
function showRows() {
  const words = control("find").value.toLowerCase().split(/\s+/), test = control("test").value, quant = control("quant").value;
  const shown = sorted().filter((row) => words.every((word) => row.text.includes(word)) &&
    (!test || row.test === test) && (!quant || row.quant === quant) && (row.failed || !control("failed").checked));
  const body = document.createElement("tbody");
  shown.slice(0, mostRows).forEach((row, i) => {
    row.element.classList.toggle("leads", row.model !== shown[i - 1]?.model);
    body.append(row.element);
  });
  table.tBodies[0].replaceWith(body);
  const models = new Set(shown.map((row) => row.model));
  for (const charts of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".depth"))) {
    charts.hidden = !models.has(charts.firstElementChild?.textContent ?? "");
  }
  showCount(shown.length);
}

/** @param {number} count @returns {void} */
function showCount(count) {
  /** @type {HTMLElement} */ (document.getElementById("count")).textContent = `${Math.min(count, mostRows)} of ${rows.length} tests. Click a heading to sort.`;
  control("more").hidden = count <= mostRows;
  control("more").textContent = `Show all ${count}`;
}

/** A click sorts names upward and figures downward, the next reverses that, and a third undoes it. @param {number} heading @returns {void} */
function sortBy(heading) {
  const first = heading === 0 ? 1 : -1;
  sorting.direction = heading !== sorting.heading || sorting.direction === 0 ? first : sorting.direction === first ? -first : 0;
  sorting.heading = heading;
  headings.forEach((cell) => cell.removeAttribute("aria-sort"));
  if (sorting.direction !== 0) headings[heading].setAttribute("aria-sort", sorting.direction > 0 ? "ascending" : "descending");
  showRows();
}

headings.forEach((cell, i) => {
  const button = document.createElement("button");
  button.append(...cell.childNodes);
  button.addEventListener("click", () => sortBy(i));
  cell.append(button);
});
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", (event) => {
  if (event.target === control("baseline")) showChanges();
  showRows();
});
control("more").addEventListener("click", () => {
  mostRows = Infinity;
  showRows();
});
document.getElementById("first")?.remove();
showRows();
form.hidden = false;
