// The charts. A point is a trial, or the mean over its seeds; they come best first.

const CURVE_COLOURS = ["#e2711d", "#2456c8", "#1d9a6c", "#9b4dca", "#c9a100"];

function metricAxis({ metric }, title = metric.name) {
  return axis(title, metric.log ? { type: "log", ...ticksOfLog(metric) } : {});
}

function ticksOfLog({ ticks }) {
  return ticksOf({ ticks: ticks.map(([power, text]) => [10 ** power, text]) });
}

function hoverTexts({ metric, scores, labels }) {
  return scores.map((score, index) => {
    const lines = [`#${index + 1}: ${metric.name} = ${numberText(score)}`, ...labels[index]];
    return lines.map(plain).join("<br>");
  });
}

function dots(x, y, text, marks) {
  const marker = { color: colour("accent"), size: y.length > 1000 ? 3 : 6, opacity: y.length > 1000 ? 0.3 : 0.5 };
  return { type: scatterType(marks), mode: "markers", x, y, text, hoverinfo: "text", marker };
}

function drawProgress(charts, texts) {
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
    type: scatterType(scores.length),
    mode: "lines",
    x: [...leaders.map((index) => times[index]), longest / size],
    y: [...leaders.map((index) => scores[index]), scores[0]],
    line: { shape: "hv", color: colour("best"), width: 2.5 },
    hoverinfo: "skip",
  };
  caption("progress", `The best was there after ${Number(times[0].toPrecision(2))} ${unit}`);
  const layout = { xaxis: axis(unit, { rangemode: "tozero" }), yaxis: metricAxis(charts) };
  return plot("progress", [dots(times, scores, texts, scores.length), line], layout);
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
  const names = ticksOf({ ticks: importance.map(([name], index) => [index, `${name} `]) });
  return plot("importance", [bars], {
    height: Math.max(250, 24 * importance.length),
    margin: { l: 10, r: 40, t: 12, b: 10 },
    xaxis: axis("", { range: [0, 1], tickformat: ".0%", fixedrange: true }),
    yaxis: axis("", { ...names, range: [importance.length - 0.5, -0.5], showgrid: false, fixedrange: true }),
  });
}

async function drawParallel({ metric, parameters, scores }, filterTable) {
  if (!HAS_WEBGL) return caption("parallel", "This chart needs WebGL, which this browser has turned off.");
  const axes = [...parameters, metric];
  // Later lines lie on top, so the best come last.
  const dimensions = axes.map((each) => ({
    label: plain(each.name),
    values: [...each.positions].reverse(),
    ...ticksOf(each),
  }));
  const colorscale = [[0, "#e8ecf3"], [0.5, "#b4c6ea"], [0.85, "#4f7fdc"], [1, "#10286b"]];
  const trace = {
    type: "parcoords",
    dimensions,
    line: { color: scores.map((_, index) => index + 1), colorscale, cmin: 0, cmax: scores.length },
    labelangle: axes.length > 9 ? -20 : 0,
    labelfont: { size: 13, color: colour("text") },
    tickfont: { size: 11, color: colour("text") },
    rangefont: { size: 1, color: "white" },
  };
  const chart = await plot("parallel", [trace], { height: 330, margin: { l: 90, r: 60, t: 56, b: 16 } });
  chart.on("plotly_restyle", () => {
    const brushes = chart.data[0].dimensions.flatMap(({ constraintrange: ranges }, index) => {
      if (!ranges?.length) return [];
      return [{ positions: axes[index].positions, ranges: Array.isArray(ranges[0]) ? ranges : [ranges] }];
    });
    const within = (value) => ([low, high]) => low <= value && value <= high;
    filterTable((index) => brushes.every(({ positions, ranges }) => ranges.some(within(positions[index]))));
  });
}

// One figure holds all panels, because a browser allows only a few WebGL canvases.
function drawParameters(charts, texts) {
  const { parameters, scores } = charts;
  if (!parameters.length) return caption("parameters", "No parameter varies.");
  const fitting = Math.max(1, Math.floor(document.getElementById("parameters").clientWidth / 280));
  const rows = Math.ceil(parameters.length / fitting);
  const columns = Math.ceil(parameters.length / rows);
  const marks = scores.length * parameters.length;
  const layout = { height: 250 * rows, grid: { rows, columns, pattern: "independent", xgap: 0.08, ygap: 0.36 } };
  const traces = parameters.flatMap((parameter, index) => {
    const number = index ? index + 1 : "";
    const leftmost = index % columns === 0;
    const yaxis = metricAxis(charts, leftmost ? charts.metric.name : "");
    layout[`xaxis${number}`] = axis(parameter.name, ticksOf(parameter));
    layout[`yaxis${number}`] = { ...yaxis, showticklabels: leftmost, ...(index ? { matches: "y" } : {}) };
    const spread = (point) => (parameter.stepped ? 0.3 * (((0.5 + point * 0.618) % 1) - 0.5) : 0);
    const all = dots(parameter.positions.map((at, point) => at + spread(point)), scores, texts, marks);
    const marker = { color: colour("best"), size: 11, line: { color: "white", width: 1.5 } };
    const best = { ...all, x: [all.x[0]], y: [scores[0]], marker };
    return [all, best].map((trace) => ({ ...trace, xaxis: `x${number}`, yaxis: `y${number}` }));
  });
  caption("parameters", "The best is orange");
  return plot("parameters", traces, layout);
}

function drawCurves({ metric, curves: { coloured, grey, total } }) {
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
  caption("curves", `The best are in colour${sample}`);
  const values = [...others, ...best].flatMap((line) => line.y).sort((a, b) => a - b);
  const log = values[0] > 0 && values.at(-1) > 30 * values[0];
  return plot("curves", [...others, ...best.reverse()], {
    height: 330,
    showlegend: true,
    legend: { tracegroupgap: 0 },
    xaxis: axis("step"),
    yaxis: axis(metric.name, log ? { type: "log", dtick: "D2", minorloglabels: "complete" } : {}),
  });
}

async function drawReport() {
  const { charts, tables } = JSON.parse(document.getElementById("data").textContent);
  const [filterTable] = tables.map(addTable);
  if (charts) {
    const texts = hoverTexts(charts);
    await drawProgress(charts, texts);
    await drawImportance(charts);
    await drawParallel(charts, filterTable);
    await drawParameters(charts, texts);
    await drawCurves(charts);
  } else {
    document.querySelectorAll(".chart").forEach((section) => (section.hidden = true));
  }
  document.body.dataset.drawn = "";
}

drawReport();
