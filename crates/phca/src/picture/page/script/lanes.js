// Draws one lane over the steps in view. It is SVG that stretches, so the styles alone fit it to
// the window, the paper and the colour scheme. No lane has more marks than the plot has columns.

const COLUMNS = 1000, COLOURS = 6;

const byId = (id) => document.getElementById(id);

function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

const shareOf = (step) => (step - view.from) / (view.to - view.from);
const columnOf = (step) => Math.round(shareOf(step) * COLUMNS * 10) / 10;

// Shapes in a box of COLUMNS by 100, as one path for each class.
class Sketch {
  constructor(track) {
    Object.assign(this, { track, paths: new Map(), open: new Map() });
    track.replaceChildren();
  }

  draw(className, path) {
    this.paths.set(className, (this.paths.get(className) ?? "") + path);
  }

  // A bar over some steps. Bars of one class that touch become one.
  bar(className, from, to, top = 0, bottom = 100, least = 1) {
    const left = columnOf(from), right = Math.max(left + least, columnOf(to)), last = this.open.get(className);
    if (last && left <= last.right && top === last.top) return void (last.right = right);
    if (last) this.close(className, last);
    this.open.set(className, { left, right, top, bottom });
  }

  close(className, { left, right, top, bottom }) {
    this.draw(className, `M${left} ${top}H${right}V${bottom}H${left}z`);
  }

  label(className, text, from, to) {
    const label = add(this.track, "span", `label ${className}`, text);
    label.style.cssText = `left:${100 * shareOf(from)}%;width:${100 * (shareOf(to) - shareOf(from))}%`;
  }

  // Classes that begin with one of `top` are drawn last.
  finish(...top) {
    this.open.forEach((bar, className) => this.close(className, bar));
    const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), svg = make("svg");
    svg.setAttribute("viewBox", `0 0 ${COLUMNS} 100`);
    svg.setAttribute("preserveAspectRatio", "none");
    for (const [className, d] of [...this.paths].sort(([a], [b]) => top.indexOf(a) - top.indexOf(b))) {
      const path = svg.appendChild(make("path"));
      path.setAttribute("class", className);
      path.setAttribute("d", d);
    }
    this.track.prepend(svg);
  }
}

// Stretches of named values. `look` gives a value's class and name.
function drawStretches(sketch, trace, look, least = 1) {
  const width = sketch.track.clientWidth || COLUMNS;
  trace.each(view.from, view.to, (from, to, value) => {
    const [className, name] = look(value), room = (shareOf(to) - shareOf(from)) * width;
    sketch.bar(className, from, to, 0, 100, least);
    const text = room > 24 && [name, name.replace(/^[\w.]*\./, "")].find((text) => 6.6 * text.length + 10 < room);
    if (text) sketch.label(className, text, from, to);
  });
}

function drawPart(track, lane) {
  const sketch = new Sketch(track);
  drawStretches(sketch, lane.changes, (value) => {
    const state = lane.states[value], kind = kindOf(state);
    return [kind || `tone${value % COLOURS}`, state.name + (kind === "possible" ? ` (${run.faults.get(state.fault)?.chance})` : "")];
  });
  lane.blames.each(view.from, view.to, (from, to) => {
    const { kind } = partAt(lane, to - 1);
    if (kind === "changed") sketch.bar("changed", Math.max(from, blameAt(lane, to - 1).since), to, 78);
    else if (!kind) sketch.bar("veil", from, to);
  });
  // A cause that is not the likeliest has no marking of its own to show.
  for (const { since, until } of lane.faults.filter((fault) => !fault.isSure)) {
    const from = Math.max(since, view.from), to = Math.min(until ?? Infinity, view.to);
    if (from < to) sketch.bar("maybe", from, to, 78);
  }
  sketch.finish("veil", "withdrawn", "possible", "fault", "changed", "maybe");
}

function drawSignal(track, lane) {
  const sketch = new Sketch(track);
  if (lane.plot) drawNumbers(sketch, lane);
  else drawStretches(sketch, lane.changes, (value) => [lane.command ? "sent" : `level${value % COLOURS}`, lane.values[value]], lane.command ? 3 : 1);
  lane.blames.each(view.from, view.to, (start, stop) => {
    lane.expected.each(Math.max(start, blameAt(lane, stop - 1)?.since ?? stop), stop, (first, end, due) => {
      lane.changes.each(first, end, (from, to, value) => value !== due && sketch.bar("off", from, to, lane.plot ? 93 : 78));
    });
  });
  sketch.finish("range", "threshold", "line", "dots", "stray", "off");
  for (const step of lane.cited.filter((step) => view.from <= step && step < view.to)) {
    add(track, "i", "cited").style.left = `${100 * shareOf(step + 0.5)}%`;
  }
}

// The numbers that a plot spans: all those in view, the middle of every expected range and the ends
// of a usual one, and the nearest thresholds.
function extent(lane, first, end) {
  const { values, low, high } = lane.plot, lows = [], highs = [];
  let least = Infinity, most = -Infinity;
  for (let i = first, stride = Math.ceil((end - first) / 200); i < end; i++) {
    if (values[i] !== null) [least, most] = [Math.min(least, values[i]), Math.max(most, values[i])];
    if ((i - first) % stride === 0 && low[i] != null) lows.push(low[i]), highs.push(high[i]);
  }
  if (least > most) return null;
  const middles = lows.map((low, i) => (low + highs[i]) / 2), spare = lows.length >> 1;
  least = Math.min(least, ...middles, lows.sort((a, b) => a - b)[spare] ?? least);
  most = Math.max(most, ...middles, highs.sort((a, b) => b - a)[spare] ?? most);
  if (lane.thresholds.some((threshold) => least <= threshold && threshold <= most)) return [least, most];
  return [lane.thresholds.findLast((it) => it < least) ?? least, lane.thresholds.find((it) => it > most) ?? most];
}

function drawNumbers(sketch, lane) {
  const plot = lane.plot, { steps, values, low, high } = plot;
  const first = Math.max(0, indexAt(steps, view.from)), end = Math.min(steps.length, indexAt(steps, view.to - 1) + (plot.gaps ? 2 : 1));
  const [least, most] = extent(lane, first, end) ?? [];
  if (least === undefined) return;
  const margin = lane.thresholds.length ? 20 : 10;
  const y = (number) => (most > least ? clamp(100 - margin - ((100 - 2 * margin) * (number - least)) / (most - least), -5, 105).toFixed(1) : 50);
  const isSparse = view.to - view.from <= 60;
  // Each column gets its lowest and its highest point, in their order.
  let isJoined = false;
  for (let i = first; i < end; ) {
    const column = Math.floor(columnOf(steps[i])), start = i;
    let bottom = -1, top = -1, floor = Infinity, ceiling = -Infinity, stray = -1;
    for (; i < end && Math.floor(columnOf(steps[i])) === column; i++) {
      if (values[i] === null) continue;
      if (bottom < 0 || values[i] < values[bottom]) bottom = i;
      if (top < 0 || values[i] > values[top]) top = i;
      if (low[i] != null) [floor, ceiling] = [Math.min(floor, low[i]), Math.max(ceiling, high[i])];
      if (stray < 0 && isOutside(plot, i) && blameAt(lane, steps[i])) stray = i;
    }
    const point = (at) => `${columnOf(steps[at] + 0.5)} ${y(values[at])}`;
    if (floor <= ceiling) sketch.close("range", { left: columnOf(steps[start]), right: columnOf(steps[i] ?? steps[i - 1] + 1), top: y(ceiling), bottom: y(floor) });
    if (stray >= 0) sketch.draw("stray", `M${point(stray)}h0`);
    if (top >= 0) {
      sketch.draw("line", `${isJoined ? "L" : "M"}${point(Math.min(bottom, top))}L${point(Math.max(bottom, top))}`);
      if (isSparse || (!isJoined && values[i] == null)) sketch.draw("dots", `M${point(top)}h0`);
    }
    isJoined = top >= 0;
  }
  const note = (className, text, at) => (add(sketch.track, "span", className, text).style.top = `${at}%`);
  const [lowest, highest] = apart(least, most);
  note("scale", highest, most > least ? 16 : 50);
  if (most > least) note("scale", lowest, 84);
  const edges = [-Infinity, ...lane.thresholds, Infinity];
  for (const threshold of lane.thresholds.filter((it) => least <= it && it <= most)) sketch.draw("threshold", `M0 ${y(threshold)}H${COLUMNS}`);
  lane.bands.forEach((value, band) => {
    const [bottom, top] = [edges[band], edges[band + 1]].map((edge) => clamp(+y(edge), 0, 100));
    if (lane.thresholds.length && bottom - top >= 19) note("band", lane.values[value], (bottom + top) / 2);
  });
}

function drawCurve(track, lane) {
  const sketch = new Sketch(track), { steps } = run.probabilities;
  for (let i = Math.max(0, indexAt(steps, view.from)); steps[i] < view.to; i++) {
    sketch.bar("chance", Math.max(view.from, steps[i]), Math.min(view.to, steps[i + 1] ?? view.to), 100 - lane.curve[i] / 10, 100, 0);
  }
  sketch.finish();
}

// What each kind of lane says of a step: its value, more in words, and a class for both.

function readPart(lane, step) {
  const { name, kind, note, chance } = partAt(lane, step);
  return { value: name || "–", note, kind, aside: chance && `${chance} faulty` };
}

function readSignal(lane, step) {
  const { word, number, from, expected, isOff } = signalAt(lane, step);
  const value = [number === null ? "" : short(number, 10), word].filter(Boolean).join(" · ") || "–";
  const note = [from === undefined ? "" : `at step ${from}`, expected && `expected ${expected}`].filter(Boolean).join("; ");
  return { value, note, kind: isOff ? "off" : "", aside: note };
}

function readCurve(lane, step) {
  const { steps } = run.probabilities, at = indexAt(steps, step), share = lane.curve[at] / 10;
  const value = at < 0 ? "–" : share >= 100 ? ">99.9%" : share > 0 ? `${share.toFixed(1)}%` : "<0.1%";
  const note = at >= 0 && steps[at] !== step ? `at step ${steps[at]}` : "";
  return { value, note, kind: "", aside: note };
}

