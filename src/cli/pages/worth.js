// The page of `sinew worth`. Its sentences and predictions come ready in `data`.

const showSpeedup = (ratio) => `${Number(ratio.toPrecision(3))}×`;
const showBits = (rate) => scaled(rate * 8, 1000, ["b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s"]);
const hasPrediction = data.words.prediction.length > 0;
const mostRankBars = 128;
const mostMatrixRanks = 16;
const mostPairRows = 50;

function addWords() {
    const [verdict, ...rest] = data.words.run;
    add(addSection(verdict), "p", rest.join(" "));
    if (hasPrediction) {
        const section = addSection("The prediction");
        for (const sentence of data.words.prediction) add(section, "p", sentence);
    }
    if (data.words.cautions.length > 0) {
        const section = addSection("Bear in mind");
        for (const sentence of data.words.cautions) add(section, "p", sentence);
    }
}

// `x` gives a network's place on the axis.
function addCurve(parent, title, points, x, show) {
    const curve = (key) => points.map((point) => ({ x: x(point), y: point[key] }));
    const line = { showLine: true, pointRadius: 0, pointHitRadius: 8 };
    const band = { ...line, pointHitRadius: 0, borderWidth: 0, backgroundColor: `${colour(0)}30` };
    const datasets = [
        { ...line, label: "Speed-up", data: curve("speedup"), borderColor: colour(0), backgroundColor: colour(0) },
        { ...band, label: "Range", data: curve("high"), fill: "+1" },
        { ...band, label: "", data: curve("low") },
    ];
    if (x(data.target) > 0) {
        const label = hasPrediction ? "As asked" : "As recorded";
        const place = [{ x: x(data.target), y: data.speedup }];
        datasets.push({ label, data: place, pointRadius: 6, backgroundColor: colour(1), order: -1 });
    }
    if ("cost" in data) {
        const ends = [points[0], points.at(-1)].map((point) => ({ x: x(point), y: 1 + data.cost }));
        const dashes = { borderColor: colour(6), borderDash: [5, 4], borderWidth: 1 };
        datasets.push({ ...line, ...dashes, label: "Pays above", data: ends, backgroundColor: "white" });
    }
    const tooltip = ({ dataset, raw }) => `${dataset.label}: ${showSpeedup(raw.y)} at ${show(raw.x)}`;
    addPlot(add(parent, "div"), {
        type: "scatter",
        data: { datasets },
        options: {
            scales: {
                x: { ...logAxis(title, show), min: x(points[0]), max: x(points.at(-1)) },
                y: { title: { display: true, text: "Speed-up" }, min: 0, ticks: { callback: showSpeedup } },
            },
            plugins: {
                legend: { labels: { filter: (item) => item.text } },
                tooltip: { callbacks: { label: tooltip } },
            },
        },
    });
}

function addCurves() {
    const { latency_seconds, bytes_per_second } = data.target;
    const columns = add(addSection("Speed-up over latency, and over bandwidth"), "div.columns");
    addCurve(columns, `Latency, at ${showBits(bytes_per_second)}`, data.over_latency,
        (network) => network.latency_seconds, showSeconds);
    addCurve(columns, `Bandwidth, at ${showSeconds(latency_seconds)}`, data.over_bandwidth,
        (network) => network.bytes_per_second * 8, (bits) => showBits(bits / 8));
}

// Tints each cell but the first of its row. A strength goes from -1 to 1.
function tint(table, strengths) {
    strengths.forEach((row, y) => row.forEach((strength, x) => {
        const alpha = Math.round(Math.min(Math.abs(strength), 1) * 140).toString(16).padStart(2, "0");
        table.rows[y + 1].cells[x + 1].style.background = colour(strength < 0 ? 1 : 0) + alpha;
    }));
}

function addMap() {
    const pays = (point) => "cost" in data && point.speedup > 1 + data.cost;
    const section = addSection("Speed-up over both",
        "Latency falls downwards, and bandwidth rises to the right." +
        ("cost" in data ? " The networks in bold would pay at this cost." : ""));
    const table = addTable(section, ["", ...data.map[0].map((point) => showBits(point.bytes_per_second))],
        data.map.map((row) => [showSeconds(row[0].latency_seconds), ...row.map((point) => ({
            text: showSpeedup(point.speedup),
            hint: `${showSpeedup(point.low)} to ${showSpeedup(point.high)}`,
            kind: pays(point) ? "good" : "",
        }))]));
    tint(table, data.map.map((row) => row.map((point) => Math.log2(point.speedup) / 4)));
}

function addRanks() {
    const parts = [["Computing", "computing_seconds"], ["Transfer", "transfer_seconds"],
        ["Waiting for a late partner", "waiting_seconds"], ["Other", "other_seconds"]];
    const shares = Object.entries(data.shares).map(([cause, share]) => `${cause} ${showPercent(share)}`);
    const section = addSection("Where the time went", `Over all ranks: ${shares.join(", ")}.`);
    const step = Math.ceil(data.ranks.length / mostRankBars);
    const shown = data.ranks.filter(({ rank }) => rank % step === 0);
    const datasets = parts.map(([label, key], index) => ({
        label, data: shown.map((rank) => rank[key]), backgroundColor: colour(index), maxBarThickness: 90,
    }));
    const tooltip = ({ dataset, raw }) => `${dataset.label}: ${showSeconds(raw)}`;
    addPlot(section, {
        type: "bar",
        data: { labels: shown.map(({ rank }) => rank), datasets },
        options: {
            scales: {
                x: { stacked: true, title: { display: true, text: "Rank" } },
                y: { stacked: true, ticks: { callback: (value) => (value ? showSeconds(value) : "0") } },
            },
            plugins: { tooltip: { callbacks: { label: tooltip } } },
        },
    });
    const details = add(section, "details");
    add(details, "summary", "Every rank");
    addTable(details, ["Rank", "Host", ...parts.map(([label]) => label)], data.ranks.map((rank) =>
        [String(rank.rank), rank.host, ...parts.map(([, key]) => showSeconds(rank[key]))]));
}

const showAmounts = (row) => [row.count.toLocaleString("en"), showBytes(row.bytes)];

function addCalls() {
    addTable(addSection("Calls by size", "Of all ranks. A row goes up to twice its size."),
        ["Call", "Size from", "Count", "Bytes"],
        data.calls.map((row) => [row.call, showBytes(row.from_bytes), ...showAmounts(row)]));
}

function addMatrix(section) {
    const ranks = data.ranks.map(({ rank }) => rank);
    const pairs = ranks.map((from) => ranks.map((to) =>
        data.pairs.find((pair) => pair.from === from && pair.to === to)));
    const cell = (pair) => pair && { text: showBytes(pair.bytes), hint: `${showAmounts(pair)[0]} operations` };
    const table = addTable(section, ["From, to", ...ranks.map(String)],
        pairs.map((row, from) => [String(from), ...row.map(cell)]));
    tint(table, pairs.map((row) => row.map((pair) => (pair?.bytes ?? 0) / (data.pairs[0].bytes || 1))));
}

function addPairs() {
    const section = addSection("Who talks to whom", "Collectives count here by their messages.");
    if (data.ranks.length <= mostMatrixRanks) return addMatrix(section);
    addTable(section, ["From rank", "To rank", "Count", "Bytes"], data.pairs.slice(0, mostPairRows).map((pair) =>
        [String(pair.from), String(pair.to ?? "the rest"), ...showAmounts(pair)]));
    if (data.pairs.length > mostPairRows)
        add(section, "p.note", `These are the busiest of ${data.pairs.length} pairs.`);
}

addWords();
addCurves();
addMap();
addRanks();
if (data.calls.length > 0) addCalls();
if (data.pairs.length > 0) addPairs();
