// A table that sorts and filters. Only one page of rows is in the document, so any number stays quick.

const PAGE_ROWS = 20;

function numberText(value) {
  if (Number.isSafeInteger(value)) return String(value);
  const rounded = Number(value.toPrecision(4));
  const size = Math.abs(rounded);
  return size < 1e-3 || size >= 1e7 ? rounded.toExponential() : String(rounded);
}

function cellText(value) {
  return typeof value === "number" ? numberText(value) : (value ?? "");
}

// Numbers come before text, and empty cells last in both directions.
function compareCells(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  if (typeof a !== typeof b) return typeof a === "number" ? -direction : direction;
  return direction * (a < b ? -1 : a > b ? 1 : 0);
}

// Returns a function that keeps only the rows whose index passes a test.
function addTable({ title, columns, rows }) {
  const template = document.getElementById("table");
  const section = template.content.firstElementChild.cloneNode(true);
  const part = (selector) => section.querySelector(selector);
  const texts = rows.map((row) => row.map(cellText).join(" ").toLowerCase());
  const numeric = columns.map((_, column) => rows.every((row) => typeof row[column] !== "string"));
  let sorted = { column: 0, direction: 1 };
  let passes = () => true;
  let visible = [];
  let first = 0;

  function showPage(start) {
    first = start;
    const page = visible.slice(first, first + PAGE_ROWS);
    part("tbody").replaceChildren();
    for (const row of page) {
      const line = part("tbody").insertRow();
      row.forEach((value, column) => {
        const className = numeric[column] ? "number" : "";
        Object.assign(line.insertCell(), { textContent: cellText(value), title: value ?? "", className });
      });
    }
    const range = page.length ? `${first + 1} to ${first + page.length}` : "None";
    const filtered = visible.length < rows.length ? `, filtered from ${rows.length.toLocaleString("en")}` : "";
    part("p").textContent = `${range} of ${visible.length.toLocaleString("en")}${filtered}`;
    part(".previous").disabled = first === 0;
    part(".next").disabled = first + PAGE_ROWS >= visible.length;
  }

  function update() {
    const { column, direction } = sorted;
    const words = part("input").value.toLowerCase().split(/\s+/);
    visible = rows.filter((_, index) => passes(index) && words.every((word) => texts[index].includes(word)));
    visible.sort((a, b) => compareCells(a[column], b[column], direction));
    part("th[aria-sort]")?.removeAttribute("aria-sort");
    part("thead tr").children[column].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    showPage(0);
  }

  columns.forEach((name, column) => {
    const heading = part("thead tr").appendChild(document.createElement("th"));
    heading.className = numeric[column] ? "number" : "";
    heading.appendChild(document.createElement("button")).textContent = name;
    heading.onclick = () => {
      sorted = { column, direction: column === sorted.column ? -sorted.direction : 1 };
      update();
    };
  });
  part("h2").textContent = title;
  part("input").oninput = update;
  part(".previous").onclick = () => showPage(first - PAGE_ROWS);
  part(".next").onclick = () => showPage(first + PAGE_ROWS);
  update();
  template.before(section);
  return (test) => {
    passes = test;
    update();
  };
}
