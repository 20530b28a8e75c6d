// The charts. A point is a trial, or the mean over its seeds; they come best first.

const CURVE_COLOURS = ["#e2711d", "#2456c8", "#1d9a6c", "#9b4dca", "#c9a100"];

function metricAxis({ metric }, title = metric.name) {
  if (!metric.log) return axis(title);
  return axis(title, { type: "log", ...ticksOf(metric.ticks.map(([power, text]) => [10 ** power, text])) });
}

function hoverText({ metric, scores, parameters }, index) {
  const values = parameters.map(({ name, labels }) => `${name} = ${labels[index]}`);
  return [`#${index + 1}: ${metric.name} = ${numberText(scores[index])}`, ...values].map(plain).join("<br>");
}

// A browser slows down beyond some thousand marks, so a large launch shows its best and an even sample.
function sampled(count, most) {
  const best = Math.min(count, 50);
  const scattered = (index) => (index * 0.75488) % 1; // a fixed step could keep time with a grid
  const stride = Math.ceil(count / most);
  const indexes = [...Array(count).keys()].filter((index) => index < best || scattered(index) < 1 / stride);
  return { indexes, note: stride > 1 ? ` The dots are the best ${best}, and one in ${stride} of the rest.` : "" };
}

function dots(charts, indexes, xOf) {
  const crowded = indexes.length > 500;
  return {
    mode: "markers",
    x: indexes.map(xOf),
    y: indexes.map((index) => charts.scores[index]),
    text: indexes.map((index) => hoverText(charts, index)),
    hoverinfo: "text",
    marker: { color: colour("accent"), size: crowded ? 4 : 7, opacity: crowded ? 0.35 : 0.5 },
  };
}

function drawProgress(charts) {
  const { scores, seconds } = charts;
  const longest = seconds.reduce((a, b) => Math.max(a, b));
  const [unit, size] = longest > 3 * 3600 ? ["hours", 3600] : longest > 180 ? ["minutes", 60] : ["seconds", 1];
  const times = seconds.map((time) => time / size);
  // Going from the best to the worst, a point once held the lead if it came before all better ones.
  const leaders = [];
  times.forEach((time, index) => {
    if (!leaders.length || time < times[leaders[0]]) leaders.unshift(index);
  });
  const line = {
    mode: "lines",
    x: [...leaders.map((index) => times[index]), longest / size],
    y: [...leaders.map((index) => scores[index]), scores[0]],
    line: { shape: "hv", color: colour("best"), width: 2.5 },
    hoverinfo: "skip",
  };
  const { indexes, note } = sampled(scores.length, 2000);
  caption("progress", `The best was there after ${Number(times[0].toPrecision(2))} ${unit}.${note}`);
  const layout = { xaxis: axis(unit, { rangemode: "tozero" }), yaxis: metricAxis(charts) };
  return plot("progress", [dots(charts, indexes, (index) => times[index]), line], layout);
}

function drawImportance({ importance }) {
  if (!importance.length) return caption("importance", "Too few finished trials to tell.");
  const bars = {
    type: "bar",
    orientation: "h",
    x: importance.map(([, share]) => share),
    y: importance.map((_, index) => index),
    width: Math.min(0.65, importance.length / 8),
    texttemplate: "%{x:.0%}",
    textposition: "outside",
    cliponaxis: false,
    hoverinfo: "skip",
    marker: { color: colour("accent") },
  };
  const names = ticksOf(importance.map(([name], index) => [index, `${name} `]));
  return plot("importance", [bars], {
    height: Math.max(250, 24 * importance.length),
    margin: { l: 10, r: 40, t: 12, b: 10 },
    xaxis: axis("", { range: [0, 1], tickformat: ".0%", fixedrange: true }),
    yaxis: axis("", { ...names, range: [importance.length - 0.5, -0.5], showgrid: false, fixedrange: true }),
  });
}

function drawParameters(charts) {
  const { parameters, scores } = charts;
  if (!parameters.length) return caption("parameters", "No parameter varies.");
  const fitting = Math.max(1, Math.floor(document.getElementById("parameters").clientWidth / 280));
  const rows = Math.ceil(parameters.length / fitting);
  const columns = Math.ceil(parameters.length / rows);
  const { indexes, note } = sampled(scores.length, Math.min(2000, 8000 / parameters.length));
  const layout = { height: 250 * rows, grid: { rows, columns, pattern: "independent", xgap: 0.08, ygap: 0.36 } };
  const traces = parameters.flatMap((parameter, index) => {
    const number = index ? index + 1 : "";
    const leftmost = index % columns === 0;
    const yaxis = metricAxis(charts, leftmost ? charts.metric.name : "");
    layout[`xaxis${number}`] = axis(parameter.name, ticksOf(parameter.ticks));
    layout[`yaxis${number}`] = { ...yaxis, showticklabels: leftmost, ...(index ? { matches: "y" } : {}) };
    const spread = (point) => (parameter.stepped ? 0.3 * (((0.5 + point * 0.618) % 1) - 0.5) : 0);
    const all = dots(charts, indexes, (point) => parameter.positions[point] + spread(point));
    const marker = { color: colour("best"), size: 11, line: { color: "white", width: 1.5 } };
    const best = { ...all, x: [all.x[0]], y: [scores[0]], marker };
    return [all, best].map((trace) => ({ ...trace, xaxis: `x${number}`, yaxis: `y${number}` }));
  });
  caption("parameters", `The best is orange.${note}`);
  return plot("parameters", traces, layout);
}

function drawCurves({ metric, curves: { coloured, grey, total, log } }) {
  if (!total) return caption("curves", "None here: they need the launch folder, and a metric logged more than once.");
  const lineOf = ({ place, trial, points }, look) => ({
    mode: "lines",
    x: points.map(([step]) => step),
    y: points.map(([, value]) => value),
    hovertemplate: `${place ? `#${place} ` : ""}${plain(trial)}<br>%{y:.4g} at %{x}<extra></extra>`,
    ...look,
  });
  const others = grey.map((curve) => lineOf(curve, { line: { color: "#c5cbd6", width: 1 }, showlegend: false }));
  const best = coloured.map((curve, index) =>
    lineOf(curve, {
      name: `#${curve.place}`,
      legendgroup: `#${curve.place}`,
      legendrank: curve.place,
      showlegend: curve.place !== coloured[index - 1]?.place,
      line: { color: CURVE_COLOURS[curve.place - 1], width: 2 },
    }),
  );
  const drawn = others.length + best.length;
  const sample = drawn < total ? `, among an even sample of ${drawn} of ${total.toLocaleString("en")}` : "";
  caption("curves", `The best are in colour${sample}.`);
  return plot("curves", [...others, ...best.reverse()], {
    height: 330,
    showlegend: true,
    legend: { tracegroupgap: 0, y: 0.5 },
    xaxis: axis("times logged"),
    yaxis: axis(metric.name, log ? { type: "log", minorloglabels: "complete", nticks: 6 } : {}),
  });
}

async function drawReport() {
  const { charts, tables } = JSON.parse(document.getElementById("data").textContent);
  const [filterTable] = tables.map(addTable);
  if (charts) {
    await drawProgress(charts);
    await drawImportance(charts);
    drawParallel(charts, filterTable);
    await drawParameters(charts);
    await drawCurves(charts);
  } else {
    document.querySelectorAll(".chart").forEach((section) => (section.hidden = true));
  }
  document.body.dataset.drawn = "";
}

drawReport();
