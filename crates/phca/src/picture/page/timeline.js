// Lanes on canvases. Only the rows in view are drawn, and at most one change for each pixel.

const data = JSON.parse(document.getElementById("data").textContent);
const view = { from: 0, span: data.rows, step: data.rows - 1, filter: "" };
const ROW = 18, NAMES = 230, VALUES = 150;
const INK = "#1f2937", FAULT = "#c9302c", WITHDRAWN = "#f6c6c2", COMMAND = "#6d3fb0";
const MODES = ["#dbe7f5", "#a9c8e8", "#cfe8d5", "#e6def3", "#d5ecec", "#e9e9dc"];
const LEVELS = ["#39414d", "#f3d36b", "#8fcfae", "#8fb9e6", "#d5a6e0", "#f0a875"];

// Turns a lane's changes into two arrays that can be searched.
function unpack(lane) {
  const count = lane.changes.length / 2;
  lane.steps = new Uint32Array(count);
  lane.codes = new Uint32Array(count);
  for (let i = 0, step = 0; i < count; i++) {
    lane.steps[i] = step += lane.changes[2 * i];
    lane.codes[i] = lane.changes[2 * i + 1];
  }
  lane.changes = null;
}

// The index of the last of some rising steps that is not after this one, or -1.
function indexAt(steps, step) {
  let low = 0, high = steps.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (steps[middle] <= step) low = middle + 1; else high = middle;
  }
  return low - 1;
}

// How a lane's value is shown, or nothing for an empty cell.
function look(lane, code) {
  if (!code) return null;
  if (lane.states) {
    const { name, fault, withdrawn } = lane.states[code - 1];
    const fill = withdrawn ? WITHDRAWN : fault ? FAULT : MODES[(code - 1) % MODES.length];
    return { name, fill, ink: fill === FAULT ? "#fff" : INK, fault, withdrawn };
  }
  const level = code === 1 ? 0 : 1 + ((code - 2) % (LEVELS.length - 1));
  const fill = lane.command ? COMMAND : LEVELS[level];
  return { name: lane.values[code - 1], fill, ink: lane.command || !level ? "#fff" : INK };
}

const lookAt = (lane, step) => look(lane, lane.codes[indexAt(lane.steps, step)]);
const timeOf = (step) => (data.times[step] ?? "").slice(0, 40);
const plotWidth = () => Math.max(50, document.getElementById("modes").clientWidth - NAMES - VALUES);
const scale = (width) => (step) => NAMES + ((step - view.from) * width) / view.span;

function prepare(canvas, width, height) {
  const ratio = window.devicePixelRatio || 1;
  Object.assign(canvas, { width: width * ratio, height: height * ratio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

// Writes text within a width, cutting its start if it must: the end of a name says most.
function write(pen, text, x, y, width, ink) {
  let shown = text.slice(-80);
  while (shown.length > 2 && pen.measureText(shown).width > width) shown = "…" + shown.slice(2);
  pen.fillStyle = ink;
  pen.fillText(shown, x, y);
}

function drawBands(pen, lane, y, width) {
  const x = scale(width), end = view.from + view.span;
  for (let i = Math.max(0, indexAt(lane.steps, view.from)); lane.steps[i] < end; ) {
    const left = Math.max(NAMES, x(lane.steps[i])), shown = look(lane, lane.codes[i]);
    const right = Math.max(left + (lane.command ? 3 : 1), x(Math.min(lane.steps[i + 1] ?? end, end)));
    if (shown) {
      pen.fillStyle = shown.fill;
      pen.fillRect(left, y + 1, right - left, ROW - 2);
      const names = right - left > 24 ? [shown.name, shown.name.split(".").pop()] : [];
      const name = names.find((name) => pen.measureText(name).width + 14 < right - left);
      pen.fillStyle = shown.ink;
      if (name) pen.fillText(name, left + 10, y + ROW / 2 + 1);
    }
    i = Math.max(i + 1, indexAt(lane.steps, lane.steps[i] + view.span / width));
  }
  for (const step of lane.cited ?? []) {
    if (step < view.from || step >= end) continue;
    const middle = x(step + 0.5);
    pen.beginPath();
    [[-5, 1], [5, 1], [0, 11]].forEach(([dx, dy]) => pen.lineTo(middle + dx, y + dy));
    pen.closePath();
    Object.assign(pen, { fillStyle: FAULT, strokeStyle: "#fff" });
    pen.fill();
    pen.stroke();
  }
  const now = lookAt(lane, view.step);
  return now ? now.name : "";
}

function drawCurve(pen, lane, y, width) {
  const x = scale(width), { steps } = data.odds, end = view.from + view.span;
  pen.fillStyle = "#f4f5f7";
  pen.fillRect(NAMES, y + 1, width, ROW - 2);
  pen.fillStyle = "#dd6a62";
  for (let i = Math.max(0, indexAt(steps, view.from)); steps[i] < end; i++) {
    const left = Math.floor(Math.max(NAMES, x(steps[i]))), height = (lane.curve[i] / 1000) * (ROW - 2);
    pen.fillRect(left, y + ROW - 1 - height, Math.ceil(x(Math.min(steps[i + 1] ?? end, end))) - left, height);
  }
  const at = indexAt(steps, view.step), percent = `${(lane.curve[at] / 10).toFixed(1)}%`;
  return steps[at] === view.step ? percent : `${percent} at step ${steps[at]}`;
}

// A scrolling list of lanes that shows at most so many rows.
class Panel {
  constructor(id, lanes, rows, drawLane) {
    Object.assign(this, { lanes, rows, drawLane, box: document.getElementById(id) });
    this.spacer = this.box.appendChild(document.createElement("div"));
    this.canvas = this.spacer.appendChild(document.createElement("canvas"));
    this.box.addEventListener("scroll", () => this.draw());
  }

  draw() {
    const lanes = this.lanes.filter((lane) => lane.name.toLowerCase().includes(view.filter));
    const count = Math.max(1, lanes.length), height = Math.min(count, this.rows) * ROW;
    this.spacer.style.height = `${count * ROW}px`;
    this.box.style.height = `${height}px`;
    const width = plotWidth(), top = this.box.scrollTop, first = Math.floor(top / ROW);
    const pen = prepare(this.canvas, NAMES + width + VALUES, height);
    if (!lanes.length) write(pen, "None", 0, ROW / 2, NAMES, "#5b6472");
    lanes.slice(first, first + this.rows + 1).forEach((lane, index) => {
      const y = (first + index) * ROW - top, value = this.drawLane(pen, lane, y, width);
      write(pen, (lane.mark ?? "") + lane.name, 0, y + ROW / 2 + 1, NAMES - 8, lane.ink ?? INK);
      write(pen, value, NAMES + width + 8, y + ROW / 2 + 1, VALUES - 10, INK);
    });
    pen.fillStyle = "#0b63ce";
    if (view.step >= view.from && view.step < view.from + view.span) {
      pen.fillRect(scale(width)(view.step + 0.5) - 1, 0, 2, height);
    }
  }
}

function drawAxis() {
  const width = plotWidth(), x = scale(width), timed = data.times.some((time, step) => time !== `${step}`);
  const pen = prepare(document.getElementById("axis"), NAMES + width + VALUES, timed ? 34 : 20);
  const room = Math.max(70, pen.measureText(timeOf(view.from)).width + 24);
  const least = (view.span * room) / width, power = 10 ** Math.floor(Math.log10(Math.max(1, least)));
  const pitch = [1, 2, 5, 10].map((factor) => factor * power).find((pitch) => pitch >= least);
  write(pen, "step", NAMES - 40, 12, 36, "#5b6472");
  if (timed) write(pen, "time", NAMES - 40, 26, 36, "#5b6472");
  for (let step = Math.ceil(view.from / pitch) * pitch; step < view.from + view.span; step += pitch) {
    pen.fillRect(x(step), 6, 1, 28);
    write(pen, `${step}`, x(step) + 4, 12, room, "#5b6472");
    if (timed) write(pen, timeOf(step), x(step) + 4, 26, room, "#5b6472");
  }
  pen.fillStyle = FAULT;
  data.unexplained.filter((step) => step >= view.from && step < view.from + view.span)
    .forEach((step) => pen.fillRect(x(step), 0, Math.max(2, width / view.span), 4));
}
