// What all charts share.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Plotly reads tags in its labels, and users' text must stay text.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function axis(title, more = {}) {
  const look = { gridcolor: "#eef0f4", linecolor: colour("line"), showline: true, zeroline: false };
  return { ...look, title: { text: plain(title), standoff: 8 }, automargin: true, exponentformat: "e", ...more };
}

function ticksOf(ticks) {
  return { tickvals: ticks.map(([at]) => at), ticktext: ticks.map(([, text]) => plain(text)) };
}

function caption(id, text) {
  document.querySelector(`#${id} > p`).textContent = text;
}

function plot(id, traces, layout) {
  const common = {
    height: 250,
    margin: { l: 10, r: 10, t: 12, b: 10 },
    font: { family: "system-ui, sans-serif", size: 12, color: colour("quiet") },
    hovermode: "closest",
    hoverlabel: { align: "left", bgcolor: "white", bordercolor: colour("line"), font: { color: colour("text") } },
    showlegend: false,
  };
  const buttons = { displaylogo: false, modeBarButtons: [["toImage", "resetScale2d"]] };
  const place = document.querySelector(`#${id} > div`);
  return Plotly.newPlot(place, traces, { ...common, ...layout }, { responsive: true, ...buttons });
}
