// The panels of lanes and their axis. A lane is drawn only once it is near the screen.

// The steps in view, the chosen moment, and what is filtered and opened. Until the reader chooses,
// `chosen` and `zoom` are null, and the view is of the last step and of all rows.
const view = { from: 0, to: 1, step: 0, chosen: null, zoom: null, filter: "", match: null, sheet: "0", open: new Set() };

const rowsOnScreen = new Set();
const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) rowsOnScreen[isIntersecting ? "add" : "delete"](target);
  drawRows(rowsOnScreen);
}, { rootMargin: "300px" });

function drawRows(rows) {
  for (const row of rows) {
    if (row.drawn?.lane === row.lane && row.drawn.from === view.from && row.drawn.to === view.to) continue;
    row.drawn = { lane: row.lane, from: view.from, to: view.to };
    row.panel.draw(row.track, row.lane);
  }
}

// A list that is only a little longer than `most` is not worth closing.
const isLong = (count, most) => count > 1.5 * most;
const firstOf = (key, items, most) => (isLong(items.length, most) && !view.open.has(key) ? items.slice(0, most) : items);

// A button that opens a long list, or closes it. There is none if the list is short.
function opener(parent, key, count, most, noun, redraw) {
  const isOpen = view.open.has(key);
  if (!isLong(count, most)) return;
  const button = add(parent, "button", "more", isOpen ? `Show only the first ${most}` : `Show all ${plural(count, noun)}`);
  button.dataset.key = key;
  button.setAttribute("aria-expanded", isOpen);
  button.dataset.print = `${count - most} more not shown`;
  button.onclick = () => {
    view.open[isOpen ? "delete" : "add"](key);
    keepingFocus(redraw);
    if (isOpen) document.activeElement.scrollIntoView({ block: "nearest" });
  };
}

// Redraws, and gives the focus back to the element that stands where the focused one did.
function keepingFocus(redraw) {
  const key = document.activeElement?.dataset?.key;
  redraw();
  if (key) [...document.querySelectorAll("[data-key]")].find((it) => it.dataset.key === key)?.focus({ preventScroll: true });
}

class Panel {
  constructor(id, noun, most, draw, read) {
    Object.assign(this, { id, noun, most, draw, read, rows: new Map(), section: byId(id) });
    this.count = add(this.section.querySelector("h2"), "small");
    // On paper, each panel has a copy of the axis.
    this.axis = add(this.section, "div", "row printed");
    const frame = add(this.section, "div", "lanes");
    this.list = add(frame, "div");
    this.list.setAttribute("role", "list");
    const overlay = add(add(frame, "div", "row overlay"), "div", "track");
    [this.cursor, this.hair] = ["cursor", "hair"].map((className) => add(overlay, "i", className));
    this.foot = add(this.section, "div");
  }

  // Shows those of `all` that fit the filter. Rows stay from one document to the next.
  show(all = this.all, fits = this.fits) {
    Object.assign(this, { all, fits, lanes: view.match ? all.filter(fits) : all });
    const shown = firstOf(this.id, this.lanes, this.most);
    const rows = new Map(shown.map((lane) => [lane.name, Object.assign(this.rows.get(lane.name) ?? this.newRow(lane), { lane })]));
    this.rows.forEach((row, name) => rows.has(name) || (watcher.unobserve(row), rowsOnScreen.delete(row), row.remove()));
    this.rows = rows;
    if ([...rows.values()].some((row, index) => this.list.children[index] !== row)) this.list.replaceChildren(...rows.values());
    rows.forEach((row) => (row.className = `row lane ${row.lane.plot ? "tall" : ""} ${row.lane.mark ?? ""}`));
    this.section.hidden = !all.length;
    this.count.textContent = shown.length < all.length ? `${shown.length.toLocaleString("en")} of ${plural(all.length, this.noun)}` : plural(all.length, this.noun);
    this.foot.replaceChildren();
    opener(this.foot, this.id, this.lanes.length, this.most, view.match ? `matching ${this.noun}` : this.noun, () => (this.show(), this.mark()));
  }

  newRow(lane) {
    const row = Object.assign(document.createElement("div"), { panel: this, tabIndex: -1 });
    row.setAttribute("role", "listitem");
    add(row, "span", "name", lane.name).title = lane.name + (lane.component ? `: ${lane.component}` : "");
    row.track = add(row, "div", "track");
    row.track.setAttribute("aria-hidden", true);
    const reading = add(row, "span", "reading");
    [row.value, row.aside] = [add(reading, "span"), add(reading, "small")];
    watcher.observe(row);
    return row;
  }

  // Moves the cursor, and writes each lane's value there.
  mark() {
    this.cursor.style.left = `${100 * shareOf(view.step + 0.5)}%`;
    for (const row of this.rows.values()) {
      const { value, note, kind, aside } = this.read(row.lane, view.step), text = `${kind} ${value} ${note}`;
      if (row.written === text) continue;
      row.written = text;
      Object.assign(row.value, { textContent: value, className: `is-${kind}`, title: value });
      // What has no room to be seen is still there for a screen reader.
      Object.assign(row.aside, { textContent: ` ${aside || note}`, className: aside ? "" : "unseen" });
    }
  }

  // Opens the list if a lane is beyond its first few, and gives that lane's row.
  reveal(lane) {
    if (!this.rows.has(lane.name)) view.open.add(this.id), this.show(), this.mark();
    return this.rows.get(lane.name);
  }
}

const panels = {
  signals: new Panel("signals", "signal", 8, drawSignal, readSignal),
  modes: new Panel("modes", "part", 8, drawPart, readPart),
  odds: new Panel("odds", "fault", 5, drawCurve, readCurve),
};
const allRows = () => Object.values(panels).flatMap((panel) => [...panel.rows.values()]);

// Gives each panel its lanes, those that bear on the findings first.
function showLanes() {
  byId("signals").classList.toggle("plotted", run.signals.some((lane) => lane.plot));
  byId("signals").classList.toggle("has-ranges", run.signals.some((lane) => lane.plot?.low.length));
  const ordered = (lanes, first, rest) => {
    const leading = new Set(first.filter(Boolean));
    return [...leading, ...lanes.filter((lane) => !leading.has(lane)).sort((a, b) => rest(a) - rest(b))];
  };
  const faulty = [...run.faults.values()].map((fault) => run.part.get(fault.part)).filter(Boolean);
  const changed = run.problems.flatMap((problem) => problem.changed).map((id) => run.part.get(id));
  changed.forEach((lane) => (lane.mark = "is-changed"));
  faulty.forEach((lane) => (lane.mark = "is-fault"));
  run.signals.forEach((lane) => (lane.mark = lane.cited.length ? "is-off" : lane.command ? "is-sent" : ""));
  // Every finding's best evidence comes before any one's second best.
  const cited = run.problems.flatMap((problem) => problem.symptoms.map((symptom, rank) => [rank, run.signal.get(symptom.signal)]));
  const signals = [...cited.sort(([a], [b]) => a - b).map(([, lane]) => lane), ...faulty.flatMap((lane) => lane.signals).map((id) => run.signal.get(id))];
  const isStill = (lane) => lane.changes.steps.length < 2;
  panels.signals.show(ordered(run.signals, signals, (lane) => (lane.derived ? 2 : +(!lane.plot && isStill(lane)))), (lane) => view.match.signals.has(lane.id));
  const parts = [...faulty, ...changed.filter((lane) => !isStill(lane)), ...changed];
  const hasModes = (lane) => lane.states.some((state) => state.name);
  const rank = (lane) => (lane.states.some((state) => state.withdrawn) ? 0 : 1 + isStill(lane));
  panels.modes.show(ordered(run.parts, parts, rank).filter(hasModes), (lane) => view.match.parts.has(lane.id));
  const curves = run.probabilities.curves.map(([name, part, curve]) => ({ name, part, curve }));
  panels.odds.show(curves, (lane) => view.match.fits(lane.name) || view.match.parts.has(lane.part));
}

function drawAxis() {
  const axis = byId("axis"), span = view.to - view.from, sketch = new Sketch(axis);
  // Ticks within one day need only the time of day.
  const date = (step) => timeOf(step).match(/^\d{4}-\d\d-\d\d[T ]/)?.[0] ?? "", day = date(view.from) === date(view.to - 1) ? date(view.from) : "";
  const label = (step) => timeOf(step).slice(timeOf(step).startsWith(day) ? day.length : 0);
  const room = 20 + 6.5 * Math.max(5, `${view.to}`.length, label(view.from).length, label(view.to - 1).length), width = axis.clientWidth || COLUMNS;
  const least = Math.max(1, (span * room * 1.3) / width), power = 10 ** Math.floor(Math.log10(least));
  const pitch = [1, 2, 5, 10].map((factor) => factor * power).find((pitch) => pitch >= least);
  for (let step = Math.ceil(view.from / pitch) * pitch; step < view.to; step += pitch) {
    const share = shareOf(step + 0.5), tick = add(axis, "span", "tick", (1 - share) * width > room - 20 ? `${step}\n${label(step)}` : "");
    tick.style.left = `${100 * share}%`;
  }
  run.unread.each(view.from, view.to, (from, to) => sketch.bar("unread", from, to, 86, 100, 2));
  for (const [from, to] of run.unexplained) {
    if (from < view.to && to > view.from) sketch.bar("unexplained", Math.max(from, view.from), Math.min(to, view.to), 86, 100, 3);
  }
  sketch.finish("unexplained");
  // The thumb's centre travels from the middle of the first step to the middle of the last.
  Object.assign(byId("step"), { min: view.from, max: view.to - 1 }).style.setProperty("--inset", `${50 / span}%`);
}

// Why a row counts for less than others, if it does.
function rowNote(step) {
  const cells = run.unexplained.find(([from, to]) => from <= step && step < to)?.[2];
  return cells ? `unexplained; set aside: ${cells.join(", ")}` : run.unread.at(step) >= 0 ? "no readings" : "";
}

function stepUnder(event, track) {
  const { left, width } = track.getBoundingClientRect();
  return clamp(view.from + Math.floor(((event.clientX - left) / width) * (view.to - view.from)), view.from, view.to - 1);
}

function showTip(event, title, ...lines) {
  const tip = Object.assign(byId("tip"), { hidden: false });
  tip.replaceChildren();
  add(tip, "b", "", title);
  lines.filter(Boolean).forEach((line) => add(tip, "div", "", line));
  const x = clamp(event.clientX + 14, 4, document.documentElement.clientWidth - tip.offsetWidth - 4);
  const y = event.clientY + tip.offsetHeight + 24 > innerHeight ? event.clientY - tip.offsetHeight - 10 : event.clientY + 18;
  tip.style.translate = `${x}px ${y}px`;
}

function hideTip() {
  byId("tip").hidden = true;
  Object.values(panels).forEach((panel) => (panel.hair.style.left = ""));
}

// Pointing at a lane reads it, and pressing chooses the moment.
function point(event) {
  const track = event.target.closest(".track"), row = track?.parentElement;
  if (!track) return hideTip();
  const step = stepUnder(event, track), { value, note } = row.lane ? row.panel.read(row.lane, step) : {};
  Object.values(panels).forEach((panel) => (panel.hair.style.left = `${100 * shareOf(step + 0.5)}%`));
  if (row.lane) showTip(event, `${row.lane.name}: ${value}`, note, named(step), rowNote(step));
  else showTip(event, named(step), rowNote(step));
  if (event.target !== byId("step") && (event.type === "click" || (event.buttons === 1 && event.pointerType === "mouse"))) choose(step);
}

