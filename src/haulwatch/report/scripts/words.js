// The page's data, and the functions that turn it into words and elements.
// Users' text is only ever inserted as text, never as markup.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);
const $ = (id) => document.getElementById(id);

function records({ columns, data }) {
  return data.map((row) => Object.fromEntries(columns.map((name, k) => [name, row[k]])));
}

function say(label, values = {}) {
  return (DATA.translations[label] ?? label).replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

function titleOf(name) {
  return say(name[0].toUpperCase() + name.slice(1).replaceAll("_", " "));
}

// Make an element, as in element("td.number", {title: "…"}, child, …).
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

const number = (value, digits = 0) =>
  value == null || Number.isNaN(value)
    ? "–"
    : value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
const percent = (share) => `${number(100 * share, 1)}%`;

// Swedish happens to spell times as ISO 8601 does.
const CLOCK = new Intl.DateTimeFormat("sv", { timeZone: DATA.zone, dateStyle: "short", timeStyle: "medium" });
const moment = (seconds) => (seconds == null ? "" : CLOCK.format(seconds * 1000));
const dayOf = (seconds) => moment(seconds).slice(0, 10);
const timeOf = (seconds) => moment(seconds).slice(11, 16);

function period(start, end) {
  const until = dayOf(end) === dayOf(start) ? timeOf(end) : moment(end).slice(0, 16);
  return `${moment(start).slice(0, 16)} – ${until}`;
}

function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  return minutes < 120 ? say("{n} min", { n: minutes }) : say("{n} h", { n: number(minutes / 60, 1) });
}

const laneName = (lane) => DATA.lane_names[lane];
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// A table whose headings sort it. A column has a title, a value to sort by and, optionally, a cell.
class SortedTable {
  constructor(node, columns, redraw) {
    Object.assign(this, { node, columns, by: null, way: 1 });
    const headings = columns.map((column) => {
      const onclick = () => {
        this.way = this.by === column ? -this.way : column.numeric ? -1 : 1;
        this.by = column;
        headings.forEach((heading) => heading.removeAttribute("aria-sort"));
        headings[columns.indexOf(column)].ariaSort = this.way > 0 ? "ascending" : "descending";
        redraw();
      };
      return element(`th${this.classOf(column)}`, element("button", { onclick }, column.title));
    });
    node.replaceChildren(element("thead", element("tr", headings)), element("tbody"));
  }

  classOf(column) {
    return (column.numeric ? ".number" : "") + (column.style ? `.${column.style}` : "");
  }

  sorted(rows) {
    if (!this.by) return rows;
    return rows.toSorted((one, other) => {
      const [a, b] = [this.by.value(one), this.by.value(other)];
      if (a == null || b == null) return (a == null) - (b == null);
      return this.way * (a < b ? -1 : a > b ? 1 : 0);
    });
  }

  show(rows, open) {
    const cell = (row, column) => {
      const plain = column.numeric ? number(column.value(row)) : column.value(row);
      return element(`td${this.classOf(column)}`, column.cell ? column.cell(row) : plain);
    };
    const line = (row) => {
      const onkeydown = (event) => event.key === "Enter" && open(row);
      const cells = this.columns.map((column) => cell(row, column));
      return element("tr", { onclick: () => open(row), onkeydown, tabIndex: 0 }, cells);
    };
    this.node.tBodies[0].replaceChildren(...rows.map(line));
  }
}

// Size a canvas to its box, and give a context that measures in CSS pixels.
function freshCanvas(canvas) {
  const [width, height, scale] = [canvas.clientWidth, canvas.clientHeight, Math.max(devicePixelRatio, 2)];
  [canvas.width, canvas.height] = [width * scale, height * scale];
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.lineCap = pen.lineJoin = "round";
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  return { pen, width, height };
}
