// The report of `sinew bench`, for one result or several. docs/bench.md describes a result.

const isComparison = data.results.length > 1;

// One for each library of each result.
const series = data.results
    .flatMap(({ file, result }) => result.libraries.map((library) => ({ file, result, library })))
    .map((each, index) => ({
        ...each,
        label: isComparison ? `${each.library.name}, ${each.file}` : each.library.name,
        colour: colour(index),
    }));
const having = (key) => series.filter(({ library }) => library[key] !== undefined);
const labels = (some) => some.map(({ label }) => label);
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

const showExactly = (bytes) => `${bytes.toLocaleString("en")} bytes`;
const units = {
    seconds: { show: showSeconds, best: Math.min },
    bytes: { show: showBytes },
    bandwidth: { show: showBandwidth, best: Math.max },
    rate: { show: (rate) => scaled(rate, 1000, ["/s", "k/s", "M/s"]), best: Math.max },
    share: { show: showPercent, best: Math.max },
    count: { show: (number) => number.toLocaleString("en") },
};

function describePlace({ hosts, ranks, when, quick, shared_kernel, crowded }) {
    const place = hosts.length === 1
        ? `Between two ranks inside ${hosts[0].name}` : `From ${hosts[0].name} to ${hosts[1].name}`;
    return `${place}, with collectives over ${ranks} ranks on ${count(hosts.length, "host")}; ` +
        `${quick ? "a quick run" : "a full run"} at ${when.replace("T", " ").replace("Z", " UTC")}.` +
        (shared_kernel ? " Some hosts are namespaces of one machine, with no wire between them." : "") +
        (crowded ? " The ranks outnumbered the CPUs." : "");
}

function addIntroduction() {
    for (const { file, result } of data.results)
        add(main, "p.note", isComparison ? `${file}: ` : "", describePlace(result.measured));
    for (const { label, library } of series)
        for (const { measurement, cause } of library.failures ?? [])
            add(main, "p", add(main, "span.bad", `${label} failed at ${measurement}`), `: ${cause}`);
}

function addFigures() {
    const section = addSection("At a glance", series.length > 1 && "The best of each row is green.");
    const rows = data.figures.filter(({ key }) => having(key).length).map((figure) => {
        const { show, best } = units[figure.unit];
        const values = having(figure.key).map(({ library }) => library[figure.key]);
        const isContest = best && !figure.is_context && new Set(values).size > 1;
        const kind = figure.is_context ? "context" : undefined;
        return [{ text: figure.label, kind }, ...series.map(({ library }) => {
            const value = library[figure.key];
            if (value === undefined) return { text: "–", kind };
            return { text: show(value), kind: isContest && value === best(...values) ? "good" : kind };
        })];
    });
    addTable(section, ["", ...labels(series)], rows);
}

// A logarithmic axis has no 0, so the empty message stands a step below 1 byte.
const emptyPlace = 0.25;
const place = (bytes) => bytes || emptyPlace;

function sizeAxis(least, most) {
    const show = (bytes) => (bytes < 1 ? "0" : showBytes(bytes));
    return { ...logAxis("Message size", show, 4), min: least, max: most };
}

// A dataset's `owner` is its series; only those that are `named` are in the legend, which then
// shows or hides all of that series. A point's `tip` is its text on hover.
function addCurves(parent, datasets, x, y) {
    const legend = {
        labels: { usePointStyle: true, filter: (item) => datasets[item.datasetIndex].named },
        onClick(event, item, { chart }) {
            datasets.forEach(({ owner }, index) => {
                if (owner === datasets[item.datasetIndex].owner)
                    chart.setDatasetVisibility(index, item.hidden);
            });
            chart.update();
        },
    };
    const tooltip = { filter: (item) => item.raw.tip, callbacks: { label: (item) => item.raw.tip } };
    addPlot(parent, {
        type: "scatter",
        data: { datasets },
        options: { scales: { x, y }, plugins: { legend, tooltip } },
    });
}

const dataset = (owner, points, style) => ({
    owner, label: owner.label, data: points, borderColor: owner.colour,
    backgroundColor: owner.colour, pointHitRadius: 6, ...style,
});
const asLine = { showLine: true, pointRadius: 0, pointHitRadius: 0, borderWidth: 1.5 };

const lineSeconds = (line, bytes) => line.seconds + line.seconds_per_byte * bytes;
const fitSeconds = (fit, bytes) =>
    lineSeconds(fit.lines.filter((line) => line.from_bytes <= bytes).pop(), bytes);

// Straight lines bend on logarithmic axes, so each is drawn in steps.
function fittedLines(owner, toY) {
    const { fit, curve } = owner.library;
    const steps = 40;
    return fit.lines.map((line, index) => {
        const from = place(line.from_bytes);
        const to = fit.lines[index + 1]?.from_bytes ?? curve[curve.length - 1].bytes;
        const sizes = Array.from({ length: steps + 1 }, (_, step) => from * (to / from) ** (step / steps));
        return dataset(owner, sizes.map((x) => ({ x, y: toY(x, lineSeconds(line, x)) })), asLine);
    });
}

function describeSize({ label, library }, size) {
    return [
        `${label}, ${showExactly(size.bytes)}${size.held_out ? " (held out)" : ""}`,
        `median ${showSeconds(size.median)}, ${showBandwidth(size.bytes / size.median)}`,
        `p10 ${showSeconds(size.p10)}, p90 ${showSeconds(size.p90)}, p99 ${showSeconds(size.p99)}`,
        `fitted ${showSeconds(fitSeconds(library.fit, size.bytes))}; ${count(size.samples, "sample")}`,
    ];
}

function curveDatasets(owner, toY, leastBytes) {
    const sizes = owner.library.curve.filter(({ bytes }) => bytes >= leastBytes);
    const point = (size, key) => ({ x: place(size.bytes), y: toY(size.bytes, size[key]) });
    const medians = (isHeldOut) => sizes.filter((size) => size.held_out === isHeldOut)
        .map((size) => ({ ...point(size, "median"), tip: describeSize(owner, size) }));
    const edge = (key, style) =>
        dataset(owner, sizes.map((size) => point(size, key)), { ...asLine, borderWidth: 0, ...style });
    return [
        dataset(owner, medians(false), { named: true }),
        dataset(owner, medians(true), { backgroundColor: "white" }),
        ...fittedLines(owner, toY),
        edge("p10"),
        edge("p90", { fill: "-1", backgroundColor: `${owner.colour}26` }),
    ];
}

function halfBandwidthMark(owner) {
    const { half_bandwidth_bytes: x, bytes_per_second: rate } = owner.library;
    const tip = `${owner.label}: half of ${showBandwidth(rate)} at ${showBytes(x)}`;
    return dataset(owner, [{ x, y: rate / 2, tip }],
        { pointStyle: "rectRot", pointRadius: 8, pointHoverRadius: 9, borderColor: "white", order: -1 });
}

function addFits(section, measured) {
    const showLine = (line) => `from ${showBytes(line.from_bytes)}\n` +
        showSeconds(lineSeconds(line, line.from_bytes)) +
        (line.seconds_per_byte > 0 ? `, then ${showBandwidth(1 / line.seconds_per_byte)}` : "");
    const showError = ({ median, worst }) => `${showPercent(median)} (${showPercent(worst)})`;
    add(section, "h3", "The fitted lines");
    add(section, "p.note", "Each has a time at its first size, and a rate for further bytes. " +
        "Errors are the median, and the worst in brackets.");
    addTable(section, ["", "Small", "Medium", "Large", "Error", "On held-out sizes"],
        measured.map(({ label, library: { fit } }) =>
            [label, ...fit.lines.map(showLine), showError(fit.error), showError(fit.held_out_error)]),
    ).className = "lines";
}

function addPercentiles(section, { label, library }) {
    const details = add(section, "details");
    add(details, "summary", `Every size and its percentiles: ${label}`);
    addTable(details, ["Size", "Samples", "p10", "Median", "p90", "p99", "Fitted", "Bandwidth"],
        library.curve.map((size) => [
            showExactly(size.bytes), size.samples,
            ...[size.p10, size.median, size.p90, size.p99, fitSeconds(library.fit, size.bytes)]
                .map(showSeconds),
            showBandwidth(size.bytes / size.median),
        ]));
}

function addCurve() {
    const measured = having("curve");
    const largest = Math.max(...measured.flatMap(({ library }) => library.curve.map(({ bytes }) => bytes)));
    const section = addSection("Latency and bandwidth",
        "Half the round trip of an MPI ping-pong. Points are medians, and the band spans p10 to p90. " +
        "The three lines were fitted to the filled points; the hollow ones, at odd sizes, were held " +
        "out to test them. A diamond marks the half-bandwidth size.");
    addCurves(section, measured.flatMap((each) => curveDatasets(each, (bytes, seconds) => seconds, 0)),
        sizeAxis(emptyPlace, largest), logAxis("Time, one way", showSeconds));
    const rates = measured.flatMap((each) =>
        [...curveDatasets(each, (bytes, seconds) => bytes / seconds, 1), halfBandwidthMark(each)]);
    addCurves(section, rates, sizeAxis(1, largest), logAxis("Bandwidth", showBandwidth));
    addFits(section, measured);
    measured.forEach((each) => addPercentiles(section, each));
}

function addBars(parent, title, bars) {
    const keys = Object.values(bars);
    const some = series.filter(({ library }) => keys.some((key) => library[key] > 0));
    if (!some.length) return;
    const cell = add(parent, "div");
    add(cell, "h3", title);
    const datasets = some.map((each) => dataset(each, keys.map((key) => each.library[key])));
    const least = Math.min(...datasets.flatMap((each) => each.data).filter((value) => value > 0));
    const label = (item) => `${item.dataset.label}: ${showSeconds(item.raw)}`;
    addPlot(cell, {
        type: "bar",
        data: { labels: Object.keys(bars), datasets },
        options: {
            scales: { y: { ...logAxis("Time", showSeconds), min: 10 ** Math.floor(Math.log10(least / 2)) } },
            plugins: { legend: { labels: { usePointStyle: true } }, tooltip: { callbacks: { label } } },
        },
    });
}

function addCostsAndWaits() {
    const section = addSection("Costs and waits",
        "The time inside a call for 8 bytes, when it need not wait; the round trip of 4 bytes while a " +
        "large message is under way; and a fetch-add on a rank that is inside the library, or computing.");
    const columns = add(section, "div.columns");
    addBars(columns, "CPU cost",
        { Send: "send_seconds", Receive: "receive_seconds", "Empty poll": "poll_seconds" });
    addBars(columns, "A small message behind a large one",
        { Median: "behind_median_seconds", p99: "behind_p99_seconds", Worst: "behind_worst_seconds" });
    addBars(columns, "Fetch-add",
        { "Waiting target": "fetch_add_seconds", "Busy target": "busy_fetch_add_seconds" });
    if (!columns.children.length) section.remove();
}

function addCollectives() {
    const measured = having("collectives");
    if (!measured.length) return;
    const columns = add(addSection("Collectives",
        "The mean time of calls made back to back by all ranks. An all-to-all's size is for each pair."),
        "div.columns");
    const titles = { broadcast: "Broadcast", allreduce: "Allreduce", alltoall: "All-to-all" };
    const sizes = measured.flatMap(({ library }) => library.collectives.map(({ bytes }) => bytes));
    for (const [key, title] of Object.entries(titles)) {
        const cell = add(columns, "div");
        add(cell, "h3", title);
        const datasets = measured.map((each) => dataset(each, each.library.collectives.map((row) => ({
            x: row.bytes, y: row[key], tip: `${each.label}, ${showBytes(row.bytes)}: ${showSeconds(row[key])}`,
        })), { named: true, showLine: true, borderWidth: 1.5 }));
        addCurves(cell, datasets, { ...logAxis("Size", showBytes, 8), min: 8, max: Math.max(...sizes) },
            logAxis("Time", showSeconds));
    }
}

// A cell is darker the more times it is worse than a good link.
function addMap(parent, title, { measured: { hosts }, pairs }, show, timesWorse) {
    const isSmall = hosts.length <= 12;
    const links = new Map(pairs.links.map((link) => [`${link.from} ${link.to}`, link]));
    const block = add(parent, "div.scrolls");
    add(block, "h3", title);
    const table = addTable(block, ["From \\ to", ...hosts.map(({ name }) => (isSmall ? name : ""))], []);
    table.className = isSmall ? "map" : "map dense";
    hosts.forEach((sender, from) => {
        const row = add(table, "tr");
        add(row, "th", sender.name);
        hosts.forEach((receiver, to) => {
            const link = links.get(`${from} ${to}`);
            const cell = add(row, link?.slow ? "td.slow" : "td", link && isSmall ? show(link) : "");
            if (!link) return;
            const shade = Math.min(Math.max(Math.log10(timesWorse(link)), 0), 1);
            cell.style.background = `hsl(${45 - 35 * shade}, ${30 + 55 * shade}%, ${95 - 32 * shade}%)`;
            cell.title = `${sender.name} to ${receiver.name}: ${show(link)}${link.slow ? " (slow)" : ""}`;
        });
    });
}

function addPairs({ file, result }) {
    const { pairs, measured: { hosts } } = result;
    if (!pairs) return;
    const section = addSection(`Every pair of hosts${isComparison ? `: ${file}` : ""}`,
        `Measured with Sinew. A good link here has ${showSeconds(pairs.latency_seconds)} and ` +
        `${showBandwidth(pairs.bytes_per_second)}. A slow one, outlined, has over three times that ` +
        "latency or under half that bandwidth.");
    const slow = pairs.links.filter((link) => link.slow).length;
    const culprits = pairs.slow_hosts.map((host) => hosts[host]?.name).join(", ");
    if (slow)
        add(section, "p.bad", `Slow links: ${slow} of ${pairs.links.length}.`,
            culprits && ` Slow with every other host: ${culprits}.`);
    else
        add(section, "p.good", "No link is slow.");
    const maps = add(section, hosts.length <= 4 ? "div.columns" : "div");
    addMap(maps, "Bandwidth", result, (link) => showBandwidth(link.bytes_per_second),
        (link) => pairs.bytes_per_second / link.bytes_per_second);
    addMap(maps, "Latency", result, (link) => showSeconds(link.latency_seconds),
        (link) => link.latency_seconds / pairs.latency_seconds);
}

function exportsCell(part) {
    if (!part) return "–";
    const { functions, exported, unbuilt, missing } = part; // Only old results have `unbuilt`.
    const shown = 40;
    const more = missing.length > shown ? ` and ${missing.length - shown} more` : "";
    return {
        text: `${exported} of ${functions}${unbuilt ? ` (${unbuilt} only fail)` : ""}`,
        kind: exported === 0 ? "note" : exported === functions && !unbuilt ? "good" : undefined,
        hint: missing.length && `Missing: ${missing.slice(0, shown).join(", ")}${more}`,
    };
}

function addExports() {
    const measured = having("exports");
    if (!measured.length) return;
    const section = addSection("Parts of the standards",
        "The C functions that each library exports; hover for the missing ones. An exported function " +
        "may still only fail, and a missing one may be a macro.");
    const all = measured.flatMap(({ library }) => library.exports);
    const columns = add(section, measured.length <= 2 ? "div.columns" : "div");
    for (const standard of new Set(all.map((each) => each.standard))) {
        const parts = new Set(all.filter((each) => each.standard === standard).map(({ part }) => part));
        const block = add(columns, "div");
        add(block, "h3", standard);
        addTable(block, ["", ...labels(measured)], [...parts].map((part) => [
            part, ...measured.map(({ library }) => exportsCell(
                library.exports.find((each) => each.standard === standard && each.part === part))),
        ]));
    }
}

function describeInterface({ name, address, mtu, bits_per_second: speed, driver }) {
    const rate = speed && scaled(speed, 1000, ["b/s", "kb/s", "Mb/s", "Gb/s"]);
    return [`${name} ${address}`, mtu && `MTU ${mtu}`, rate, driver].filter(Boolean).join(", ");
}

function describeLibrary({ version, compiler, path, settings }) {
    return [version, compiler && `Built with ${compiler}`, path && `Paths of rank 0: ${path}`,
        settings.length && `Given ${settings.join(" ")}`].filter(Boolean).join("\n");
}

function addSurroundings({ file, result: { measured, libraries } }) {
    const section = addSection(`How and where it was measured${isComparison ? `: ${file}` : ""}`);
    addTable(section, [], [
        ["When", `${measured.when}, in ${showSeconds(measured.seconds)}`],
        ["Command", measured.command.join(" ")],
        ["Started by", `${measured.started_by}, with ${measured.ranks} ranks`],
        ["Environment", measured.settings.join("\n") || "No settings"],
        ...libraries.map((library) => [library.name, describeLibrary(library)]),
    ]).className = "words";
    add(section, "h3", "Hosts");
    addTable(section, ["Name", "Each rank's CPUs", "Processor", "Kernel", "Interfaces"],
        measured.hosts.map((host) => [host.name, host.cpus.join("; "), host.processor, host.kernel,
            host.interfaces.map(describeInterface).join("\n")])).className = "words";
}

addIntroduction();
addFigures();
addCurve();
addCostsAndWaits();
addCollectives();
data.results.forEach(addPairs);
addExports();
data.results.forEach(addSurroundings);
