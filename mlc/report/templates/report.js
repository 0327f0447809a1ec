"use strict";

const choice = document.getElementById("measure");
choice.addEventListener("change", () => {
  for (const section of document.querySelectorAll("[data-measure]")) {
    section.hidden = section.dataset.measure !== choice.value;
  }
});

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const rows = [...body.rows].sort((first, second) => {
    const a = first.cells[heading.cellIndex];
    const b = second.cells[heading.cellIndex];
    const aHasNumber = "value" in a.dataset;
    const bHasNumber = "value" in b.dataset;
    // Cells without a figure stay last in both directions.
    if (aHasNumber !== bHasNumber) return aHasNumber ? -1 : 1;
    if (aHasNumber) return sign * (a.dataset.value - b.dataset.value);
    return sign * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
  });
  body.append(...rows);
}

for (const heading of document.querySelectorAll("thead th")) {
  heading.tabIndex = 0;
  heading.addEventListener("click", () => sortBy(heading));
  heading.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(heading));
}
