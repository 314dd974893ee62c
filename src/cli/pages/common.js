// What the pages share. Strings enter a page only as text nodes, never as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");

// Okabe and Ito's colours, which stay apart for the colour-blind.
const palette = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const colour = (index) => palette[index % palette.length];

// Appends an element, named as "p" or "p.note". Its contents are strings or nodes.
function add(parent, name, ...contents) {
    const [tag, ...classes] = name.split(".");
    const element = parent.appendChild(document.createElement(tag));
    if (classes.length) element.classList.add(...classes);
    element.append(...contents);
    return element;
}

function addSection(title, note) {
    const section = add(main, "section");
    add(section, "h2", title);
    if (note) add(section, "p.note", note);
    return section;
}

// A cell is a string, or {text, kind, hint} for one with a class or a text on hover.
function addTable(parent, headings, rows) {
    const table = add(parent, "table");
    const head = add(table, "tr");
    headings.forEach((heading) => add(head, "th", heading));
    for (const cells of rows) {
        const row = add(table, "tr");
        for (const cell of cells) {
            const element = add(row, cell?.kind ? `td.${cell.kind}` : "td", cell?.text ?? cell ?? "");
            if (cell?.hint) element.title = cell.hint;
        }
    }
    return table;
}

// Takes a configuration of Chart.js.
function addPlot(parent, configuration) {
    if (typeof Chart === "undefined")
        return add(parent, "p.note", "No plot: this Sinew was built without Chart.js.");
    const options = { animation: false, maintainAspectRatio: false, ...configuration.options };
    return new Chart(add(add(parent, "div.plot"), "canvas"), { ...configuration, options });
}

// Three significant digits, in the largest of the units that leaves at least 1.
function scaled(value, step, units) {
    let unit = 0;
    for (; unit < units.length - 1 && Math.abs(value) >= step * 0.9995; unit++) value /= step;
    return `${Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(3))} ${units[unit]}`;
}

const showSeconds = (seconds) => scaled(seconds * 1e9, 1000, ["ns", "µs", "ms", "s"]);
const showBytes = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const showBandwidth = (rate) => scaled(rate, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]);
const showPercent = (share) => `${(share * 100).toFixed(Math.abs(share) < 0.1 ? 1 : 0)} %`;

// A logarithmic axis with a tick at each power of `base`, labelled by `show`.
function logAxis(title, show, base = 10) {
    const power = (value) => Math.log(value) / Math.log(base);
    return {
        type: "logarithmic",
        title: { display: true, text: title },
        ticks: { callback: show, maxRotation: 0 },
        afterBuildTicks(axis) {
            const ticks = [];
            for (let n = Math.ceil(power(axis.min) - 1e-9); n <= power(axis.max) + 1e-9; n++)
                ticks.push({ value: base ** n });
            if (ticks.length > 1) axis.ticks = ticks;
        },
    };
}
