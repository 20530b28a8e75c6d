// Parallel coordinates. Plotly's own need WebGL, which remote desktops and virtual machines often lack.

const PARALLEL = { height: 310, top: 34, bottom: 300, left: 96, right: 50, grip: 26 };

function svgPart(parent, tag, attributes, text = "") {
  const part = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) part.setAttribute(name, value);
  part.textContent = text;
  return part;
}

// Each axis with the height of each point on it, and no range chosen yet.
function placedAxes(axes) {
  const { top, bottom } = PARALLEL;
  return axes.map(({ name, positions, ticks }) => {
    const low = positions.reduce((a, b) => Math.min(a, b));
    const high = positions.reduce((a, b) => Math.max(a, b));
    const height = (at) => bottom - 6 - (bottom - top - 12) * (high > low ? (at - low) / (high - low) : 0.5);
    return { name, heights: positions.map(height), ticks: ticks.map(([at, text]) => [height(at), text]), range: null };
  });
}

function paintLines(canvas, axes, passes) {
  const pen = canvas.getContext("2d");
  const count = axes[0].heights.length;
  const stroke = (index, style, width) => {
    Object.assign(pen, { strokeStyle: style, lineWidth: width });
    pen.beginPath();
    axes.forEach(({ x, heights }) => pen.lineTo(x, heights[index]));
    pen.stroke();
  };
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, canvas.width, canvas.height);
  const worstFirst = [...Array(count).keys()].reverse();
  for (const index of worstFirst) if (!passes(index)) stroke(index, "#f0f2f5", 1);
  // The more lines there are, the smaller the share of them that is dark.
  for (const index of worstFirst.filter(passes)) {
    const merit = 1 - Math.log(1 + index / 8) / Math.log(1 + count / 8);
    stroke(index, `hsl(222 ${45 + 30 * merit}% ${87 - 57 * merit}%)`, count > 300 ? 1 : 1.5);
  }
  if (passes(0)) stroke(0, colour("best"), 3);
}

function addAxis(svg, axis, room, onChange) {
  const { top, bottom, grip } = PARALLEL;
  const { x, name, ticks } = axis;
  const letters = Math.floor(room / 8);
  const label = name.length > letters ? `…${name.slice(1 - letters)}` : name;
  svgPart(svgPart(svg, "text", { x, y: top - 14, class: "name" }, label), "title", {}, name);
  svgPart(svg, "line", { x1: x, x2: x, y1: top, y2: bottom });
  for (const [y, text] of ticks) svgPart(svg, "text", { x: x - 7, y: y + 4 }, text);
  const [from, to] = axis.range ?? [0, 0];
  const brush = svgPart(svg, "rect", { x: x - 5, width: 10, y: from, height: to - from, class: "brush" });
  const handle = svgPart(svg, "rect", { x: x - grip / 2, width: grip, y: top - 8, height: bottom - top + 16 });
  handle.onpointerdown = (down) => {
    const heightOf = (event) => event.clientY - svg.getBoundingClientRect().top;
    const follow = (event) => {
      const [low, high] = [heightOf(down), heightOf(event)].sort((a, b) => a - b);
      axis.range = high - low > 3 ? [low, high] : null;
      brush.setAttribute("y", low);
      brush.setAttribute("height", axis.range ? high - low : 0);
    };
    handle.setPointerCapture(down.pointerId);
    handle.onpointermove = follow;
    handle.onpointerup = (up) => {
      follow(up);
      handle.onpointermove = handle.onpointerup = null;
      onChange();
    };
  };
}

function drawParallel({ metric, parameters }, filterTable) {
  const { height, left, right } = PARALLEL;
  const place = document.querySelector("#parallel > div");
  const canvas = place.appendChild(document.createElement("canvas"));
  const svg = svgPart(place, "svg", { height });
  const axes = placedAxes([...parameters, metric]);
  const passes = (index) =>
    axes.every(({ range, heights }) => !range || (range[0] <= heights[index] && heights[index] <= range[1]));
  const onChange = () => {
    paintLines(canvas, axes, passes);
    filterTable(passes);
  };
  const layOut = () => {
    const gap = (place.clientWidth - left - right) / Math.max(1, axes.length - 1);
    Object.assign(canvas, { width: place.clientWidth * devicePixelRatio, height: height * devicePixelRatio });
    svg.replaceChildren();
    axes.forEach((axis, index) => addAxis(svg, Object.assign(axis, { x: left + index * gap }), gap, onChange));
    paintLines(canvas, axes, passes);
  };
  addEventListener("resize", layOut);
  layOut();
}
