
// The page around the lanes: its words, its controls and its diagram.

const byId = (id) => document.getElementById(id);
const named = (step) => `step ${step}` + (timeOf(step) && timeOf(step) !== `${step}` ? ` (time ${timeOf(step)})` : "");
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function add(parent, tag, text, className) {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className: className ?? "" }));
}

[...data.parts, ...data.signals].forEach(unpack);
const parts = new Map(data.parts.map((lane) => [lane.id, lane]));
const signals = new Map(data.signals.map((lane) => [lane.id, lane]));
const downstream = new Set(data.findings.flatMap((finding) => finding.downstream));
for (const lane of data.parts) {
  if (lane.states.some((state) => state.fault && !state.withdrawn)) lane.ink = FAULT;
  else if (downstream.has(lane.id)) lane.mark = "↳ ";
}
for (const lane of data.signals) {
  lane.cited = data.findings.flatMap((one) => one.cells).filter((cell) => cell[1] === lane.name).map((cell) => cell[0]);
  if (lane.cited.length) lane.ink = FAULT;
  else if (lane.command) Object.assign(lane, { ink: COMMAND, mark: "» " });
  else if (lane.near) lane.mark = "↳ ";
}
const curves = data.odds.curves.map(([name, curve]) => ({ name, curve }));
const panels = [
  new Panel("modes", data.parts, 8, drawBands),
  new Panel("signals", data.signals, 12, drawBands),
  new Panel("odds", curves, 5, drawCurve),
];

function describe() {
  const present = data.findings.filter((finding) => finding.until === null);
  byId("headline").classList.toggle("faulty", present.length > 0);
  document.title = `${byId("headline").textContent}: ${data.log}`;
  const sentences = present.slice(0, 3).map(({ fault, probability, onset, since, noticed, downstream }) =>
    fault + (probability ? ` (${probability})` : "") + (onset && onset[0] < onset[1] ? " probably" : "") + ` since ${named(since)}` + (noticed > since ? `, noticed at step ${noticed}` : "") +
    (downstream.length ? `, with ${plural(downstream.length, "part")} downstream.` : "."));
  if (data.unexplained.length) sentences.push(`Nothing explains ${plural(data.unexplained.length, "row")}, marked red on the axis.`);
  byId("summary").textContent = sentences.join(" ") + " ";
  add(byId("summary"), "small", `${plural(data.rows, "row")} of ${data.log}, under ${data.model}.`);
  data.texts.forEach((text) => add(byId("evidence"), "pre", text));
  for (const finding of data.findings) {
    add(byId("evidence"), "pre", finding.text).onclick = () => {
      choose(finding.cells.length ? finding.cells[0][0] : finding.since);
      byId("timeline").scrollIntoView();
    };
  }
  if (!data.findings.length && !data.texts.length) add(byId("evidence"), "p", "No reading calls for a fault.");
  for (const { name, odds, text } of data.rivals) {
    const item = add(byId("rivals"), "li", name);
    add(item, "span", odds || " (the leader)", "odds");
    if (text) add(item, "pre", text);
  }
  byId("advice").textContent = data.advice;
  if (!data.exact) add(byId("notes"), "li", "The diagnoses are the best found, and are not proven to be the best of all.");
  if (data.thinned) add(byId("notes"), "li", "The busiest lanes were thinned to fit the page, so their changes are placed only roughly. Faulty parts are whole.");
  data.notes.forEach((note) => add(byId("notes"), "li", note));
}

// The diagram's live elements, each with its lane.
let boxes = [], chips = [];

function showDiagram(id) {
  const canvas = byId("canvas");
  canvas.replaceChildren(byId(id).content.cloneNode(true));
  const find = (key, lanes) => [...canvas.querySelectorAll(`[data-${key}]`)].map((node) => [node, lanes.get(+node.dataset[key])]);
  boxes = find("part", parts).map(([node, lane]) => {
    const text = node.querySelector(".marking");
    return { node, lane, text, room: text?.textContent.length };
  });
  chips = find("signal", signals).filter(([, lane]) => lane);
  Object.assign(byId("scope"), {
    textContent: id === "near" ? "Show the whole plant" : "Show what is near the faults",
    onclick: () => showDiagram(id === "near" ? "whole" : "near"),
  });
  fit(canvas.firstElementChild.width.baseVal.value < 1.6 * canvas.clientWidth);
}

function fit(fitted) {
  const canvas = byId("canvas");
  canvas.classList.toggle("fitted", fitted);
  Object.assign(byId("fit"), { textContent: fitted ? "Full size" : "Fit", onclick: () => fit(!fitted) });
  markDiagram();
  const fault = canvas.querySelector(".faulty")?.getBoundingClientRect(), frame = canvas.getBoundingClientRect();
  if (fault) canvas.scrollBy(fault.left - frame.left - frame.width / 4, fault.top - frame.top - frame.height / 2);
}

function markDiagram() {
  const active = data.findings.filter(({ since, until }) => since <= view.step && view.step < (until ?? Infinity));
  const affected = new Set(active.flatMap((finding) => finding.downstream));
  for (const box of boxes) {
    const now = box.lane && lookAt(box.lane, view.step), name = now?.name ?? "";
    const kind = now?.withdrawn ? "withdrawn" : now?.fault ? "faulty" : affected.has(+box.node.dataset.part) ? "downstream" : "";
    if (box.shown === `${kind} ${name}`) continue;
    box.shown = `${kind} ${name}`;
    box.node.setAttribute("class", kind);
    if (box.text) box.text.textContent = name.length > box.room ? "…" + name.slice(1 - box.room) : name;
  }
  for (const [node, lane] of chips) {
    const now = lookAt(lane, view.step), text = node.querySelector(".value");
    if (text.textContent === (now?.name ?? "")) continue;
    node.querySelector(".chip").style.fill = now?.fill ?? "none";
    text.style.fill = now?.ink ?? INK;
    text.textContent = now?.name ?? "";
  }
}

function draw() {
  panels.forEach((panel) => panel.draw());
  drawAxis();
}

function frame(span) {
  view.span = Math.max(Math.min(10, data.rows), Math.min(data.rows, Math.round(span)));
  view.from = Math.max(0, Math.min(data.rows - view.span, view.step - (view.span >> 1)));
  draw();
}

function choose(step) {
  view.step = Math.max(0, Math.min(data.rows - 1, step));
  byId("step").value = view.step;
  byId("moment").textContent = byId("diagram-moment").textContent = named(view.step);
  if (view.step < view.from || view.step >= view.from + view.span) frame(view.span); else draw();
  markDiagram();
}

function point(event) {
  const share = (event.offsetX - NAMES) / plotWidth();
  if (event.buttons === 1 && share >= 0 && share < 1) choose(view.from + Math.floor(share * view.span));
}

for (const canvas of document.querySelectorAll("canvas")) canvas.onpointerdown = canvas.onpointermove = point;
Object.assign(byId("step"), { max: data.rows - 1, oninput: (event) => choose(+event.target.value) });
byId("filter").oninput = (event) => { view.filter = event.target.value.toLowerCase(); draw(); };
byId("zoom-in").onclick = () => frame(view.span / 4);
byId("zoom-out").onclick = () => frame(view.span * 4);
window.onresize = draw;
byId("scope").hidden = !byId("near").content.firstElementChild;
describe();
showDiagram(byId("scope").hidden ? "whole" : "near");
choose(view.step);
