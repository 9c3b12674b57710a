"use strict";
// Sorts and filters the table of students, which is complete without this script.
const table = document.querySelector("#students table");
const headers = [...table.tHead.rows[0].cells];
const filter = document.getElementById("filter");
const onlyReview = document.getElementById("only-review");
const collator = new Intl.Collator(undefined, { numeric: true });
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const students = [...table.tBodies[0].rows].map((row) => {
  const cells = [...row.cells].map((cell) => cell.textContent.trim());
  return { row, cells, words: folded(`${cells[0]} ${cells.at(-1)}`) };
});

function sortBy(header, column) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const isText = header.classList.contains("text");
  const isBlank = (value) => (isText ? value === "" : isNaN(value));
  const sorted = [...students].sort(({ cells: { [column]: a } }, { cells: { [column]: b } }) => {
    // No mark is not a low mark: blanks go last in both directions.
    if (isBlank(a)) return isBlank(b) ? 0 : 1;
    if (isBlank(b)) return -1;
    return sign * (isText ? collator.compare(a, b) : a - b);
  });
  headers.forEach((other) => other.removeAttribute("aria-sort"));
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  table.tBodies[0].replaceChildren(); // moving rows one by one within the page is far slower
  table.tBodies[0].append(...sorted.map(({ row }) => row));
}

function applyFilter() {
  const wanted = folded(filter.value).split(/\s+/);
  for (const { row, words } of students) {
    const excused = onlyReview.checked && !row.classList.contains("review");
    row.hidden = excused || !wanted.every((word) => words.includes(word));
  }
  const shown = students.filter(({ row }) => !row.hidden).length;
  document.getElementById("shown").value = `${shown} of ${students.length}`;
}

headers.forEach((header, column) => header.addEventListener("click", () => sortBy(header, column)));
filter.addEventListener("input", applyFilter);
onlyReview.addEventListener("change", applyFilter);
document.getElementById("controls").hidden = false;
applyFilter();
