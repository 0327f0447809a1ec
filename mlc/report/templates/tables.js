// Tables: sorting, and their text as CSV and LaTeX.

function prepare(frame) {
  const table = frame.querySelector("table");
  const headings = [...table.rows[0].cells];
  for (const cell of table.querySelectorAll("td")) cell.dataset.heading = headings[cell.cellIndex].textContent;
  for (const heading of headings) {
    heading.tabIndex = 0;
    heading.addEventListener("click", () => sortBy(heading));
    heading.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(heading));
  }
  frame.classList.add("named");
  frame.append(
    downloads(frame, {
      CSV: ["csv", "text/csv", () => asCsv(table)],
      LaTeX: ["tex", "text/x-tex", () => asLatex(table, frame.querySelector(".caption").textContent.trim())],
    }),
  );
}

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

// Nine digits of each figure. Spreads follow in columns of their own, and so do marks such as (printed).
function asCsv(table) {
  // An apostrophe keeps a spreadsheet from taking a name for a formula.
  const quoted = (text) => {
    const safe = /^'*[=+\-@\t\r]/.test(text) ? `'${text}` : text;
    return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
  const [header, ...rows] = [...table.rows].map((row) => [...row.cells]);
  const parts = {
    "": (cell) => cell.dataset.value ?? quoted(cell.textContent),
    "std:": (cell) => cell.dataset.spread,
    "note:": (cell) => (cell.dataset.spread ? undefined : cell.querySelector("small")?.textContent),
  };
  const columns = Object.entries(parts).flatMap(([prefix, part]) =>
    header
      .map((heading, at) => [quoted(prefix + heading.textContent), ...rows.map((row) => part(row[at]))])
      .filter((column) => !prefix || column.slice(1).some(Boolean)),
  );
  return columns[0].map((_, at) => columns.map((column) => column[at] ?? "").join(",") + "\n").join("");
}

function asLatex(table, caption) {
  const signs = { ...SETTINGS.latex, "±": "$\\pm$" };
  const escaped = (text) => [...text].map((letter) => signs[letter] ?? letter).join("").replaceAll("--", "-{}-");
  const cell = (each) => {
    const text = escaped(each.textContent);
    return each.classList.contains("best") ? `\\textbf{${text}}` : text;
  };
  const line = (row) => `${"\\midrule\n".repeat(row === table.tFoot?.rows[0])}${[...row.cells].map(cell).join(" & ")} \\\\\n`;
  const [header, ...lines] = [...table.rows].map(line);
  const float = (own, caption) => [
    "\\begin{table}[htbp]",
    "\\centering",
    ...(caption ? [`\\caption{${escaped(caption)}}`] : []),
    "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%",
    `\\begin{tabular}{${"l".repeat(table.rows[0].cells.length)}}`,
    `\\toprule\n${header}\\midrule\n${own.join("")}\\bottomrule`,
    "\\end{tabular}}",
    "\\end{table}\n",
  ];
  // LaTeX breaks no table by itself.
  const count = Math.ceil(lines.length / SETTINGS.latexRows);
  const size = Math.ceil(lines.length / count);
  const floats = Array.from({ length: count }, (_, at) => float(lines.slice(at * size, (at + 1) * size), at ? "Continued." : caption));
  return ["% Needs \\usepackage{booktabs,graphicx}", ...floats.flat()].join("\n");
}
