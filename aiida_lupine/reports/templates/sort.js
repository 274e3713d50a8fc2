for (const table of document.querySelectorAll("table.sortable")) {
  const [head, ...rows] = table.rows;
  if (rows.length < 3) continue;
  [...head.cells].forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const each of head.cells) each.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const text = (row) => row.cells[column].textContent.trim().replace(/^–$/, "");
      const number = (row) => parseFloat(text(row));
      // In either direction: numbers, then words, then empty cells.
      const kind = (row) => !text(row) + isNaN(number(row));
      rows.sort((a, b) => kind(a) - kind(b) || sign * (number(a) - number(b) || text(a).localeCompare(text(b))));
      head.parentNode.append(...rows);
    });
  });
}
