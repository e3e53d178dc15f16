// The controls, the address and the live feed.

const LEAST_SPAN = 8, ZOOM = 3;

// Works out what is in view from what the reader has chosen, and draws it.
function update() {
  const span = clamp(view.zoom ? view.zoom[1] - view.zoom[0] : run.rows, Math.min(LEAST_SPAN, run.rows), run.rows);
  const isFollowing = run.live && view.chosen === null;
  view.from = clamp(view.zoom && !isFollowing ? view.zoom[0] : Infinity, run.first, run.end - span);
  view.to = view.from + Math.max(1, span);
  view.step = clamp(view.chosen ?? Infinity, view.from, view.to - 1);
  drawAxis();
  drawRows(rowsOnScreen);
  Object.values(panels).forEach((panel) => panel.mark());
  markDiagram();
  byId("moment").textContent = byId("diagram-moment").textContent = named(view.step);
  byId("step").value = view.step;
  byId("step").setAttribute("aria-valuetext", [named(view.step), rowNote(view.step)].filter(Boolean).join(", "));
  byId("zoom-in").setAttribute("aria-disabled", span <= LEAST_SPAN);
  for (const id of ["zoom-out", "zoom-all"]) byId(id).setAttribute("aria-disabled", span >= run.rows);
  byId("latest").hidden = !run.live;
  byId("latest").setAttribute("aria-pressed", isFollowing);
}

function frame(from, span) {
  from = clamp(Math.round(from), run.first, run.end - span);
  view.zoom = span < run.rows ? [from, from + span] : null;
}

// Chooses a moment, and moves the view if that is outside it.
function choose(step) {
  const span = view.to - view.from;
  view.chosen = step = clamp(step, run.first, run.end - 1);
  frame(step === view.from - 1 ? step : step === view.to ? view.from + 1 : step < view.from || step > view.to ? step - span / 2 : view.from, span);
  update();
  saveAddress();
}

// Zooms about the chosen moment. Until there is one, that is the onset of the first fault in view.
function zoom(factor) {
  const span = clamp(Math.round((view.to - view.from) * factor), Math.min(LEAST_SPAN, run.rows), run.rows);
  const onsets = [...run.faults.values()].map((fault) => fault.since).filter((since) => view.from <= since && since < view.to);
  if (factor < 1) view.chosen ??= onsets[0] ?? null;
  const step = view.chosen ?? view.step, onset = onsets.find((since) => Math.abs(since - step) < 0.8 * span) ?? step;
  frame((step + onset - span + 1) / 2, span);
  update();
  saveAddress();
}

function setFilter(text) {
  if (byId("filter").value !== text) byId("filter").value = text;
  view.filter = text.trim();
  applyFilter();
  update();
  findOnDiagram();
  saveAddress();
}

function applyFilter() {
  view.match = matching(view.filter);
  keepingFocus(showLanes);
  const { parts, signals } = view.match ?? {};
  const found = !view.match ? "" : parts.size + signals.size + panels.odds.lanes.length ? `${plural(parts.size, "part")}, ${plural(signals.size, "signal")}` : "Nothing has that name";
  if (byId("matches").textContent !== found) byId("matches").textContent = found;
}

// Shows a lane at a step, whatever was filtered, closed or out of view.
function reveal(panel, lane, step) {
  if (!panel.all.includes(lane)) return;
  if (!panel.lanes.includes(lane)) setFilter("");
  choose(step);
  const row = panel.reveal(lane);
  row.scrollIntoView({ block: "center" });
  row.focus({ preventScroll: true });
}

let saving;

// Browsers limit how often the address may change, and a sandboxed frame has none.
function saveAddress() {
  clearTimeout(saving);
  saving = setTimeout(() => {
    const fields = { step: view.chosen, from: view.zoom?.[0], to: view.zoom && view.zoom[1] - 1, filter: view.filter || null, sheet: view.sheet === "0" ? null : view.sheet };
    const hash = `${new URLSearchParams(Object.entries(fields).filter(([, value]) => value != null))}`;
    if (location.protocol !== "about:") history.replaceState(null, "", hash ? `#${hash}` : location.href.split("#")[0]);
  }, 100);
}

function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1)), number = (key) => (/^\d{1,15}$/.test(fields.get(key)) ? +fields.get(key) : null);
  const [from, to] = [number("from"), number("to")];
  Object.assign(view, { chosen: number("step"), zoom: from !== null && to !== null && from <= to ? [from, to + 1] : null });
  byId("filter").value = view.filter = (fields.get("filter") ?? "").trim();
  view.sheet = fields.get("sheet") ?? "0";
  return fields.has("sheet");
}

let written;

// Draws a new document. Words that have not changed are left alone, with any selection in them.
function show(data) {
  if (data) load(data);
  const words = JSON.stringify([run.headline, run.problems, run.latent, run.recoveries, run.notes, run.thinned, run.exact], (key, value) =>
    key === "probability" && value ? value[1] : value);
  if (words !== written) keepingFocus(writeWords);
  written = words;
  const rows = run.first ? `steps ${run.first} to ${run.end - 1}` : plural(run.rows, "row");
  byId("summary").textContent = `${run.log === "-" ? "standard input" : run.log} · ${run.rows ? `${rows} · ` : ""}${run.model}`;
  document.title = `${run.headline.text} · ${run.log}`;
  byId("run").hidden = !run.rows;
  applyFilter();
  update();
  if (run.rows) showSheet();
}

function visit(data) {
  const hasSheet = readAddress();
  show(data);
  if (!hasSheet && run.rows) findOnDiagram();
}

function lasting(seconds) {
  const [size, unit] = [[86400, "days"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

// An input is overdue after so many seconds or periods, and a server after so many seconds. With
// more than so many bytes unread, the rows on the page are not the latest.
const OVERDUE = 10, OVERDUE_PERIODS = 3, LOST = 4, BEHIND = 65536;

// Asks every second whether the run has moved on. The age of the last row counts on by itself.
async function follow() {
  const get = async (path, seconds) => (await fetch(path, { signal: AbortSignal.timeout(1000 * seconds) })).json();
  let status = null, heard = Date.now(), version, isLoading = false, shown = heard;
  const pulse = () => {
    const silence = (Date.now() - heard) / 1000, lag = (Date.now() - shown) / 1000, age = status?.age == null ? null : status.age + silence;
    const row = age === null ? "no row yet" : `last row ${lasting(age)} ago`;
    const [state, text] = silence > LOST ? ["lost", `No answer from phca for ${lasting(silence)}: this page is out of date`]
      : lag > OVERDUE ? ["quiet", `Updating: this page is ${lasting(lag)} old`]
      : status?.unread_bytes > BEHIND ? ["quiet", `Catching up · ${(status.unread_bytes / 1e6).toFixed(1)} MB of the log still to read`]
      : status?.ended ? ["quiet", `The input has ended · ${row}`]
      : status?.provisional ? ["quiet", `Provisional, since the input is quiet · ${row}`]
      : age === null || age > Math.max(OVERDUE, OVERDUE_PERIODS * status.period) ? ["quiet", `Waiting${status?.unfinished ? " for the end of the last line" : ""} · ${row}`] : ["live", `Live · ${row}`];
    Object.assign(byId("pulse"), { hidden: false, textContent: text });
    // A screen reader is told when the state changes, and not each second.
    if (document.body.dataset.feed !== state) byId("feed").textContent = text;
    document.body.dataset.feed = state;
    document.title = `${state === "lost" ? "Out of date: " : ""}${run.headline.text} · ${run.log}`;
  };
  const refresh = async (latest) => {
    isLoading = true;
    const asked = Date.now(), data = await get("page.json", 120).catch(() => null);
    if (data) show(data), (version = latest), (shown = asked);
    isLoading = false;
  };
  for (;;) {
    const next = await get("status.json", LOST).catch(() => null);
    if (next && next.instance !== run.live) return location.reload();
    if (next) [status, heard] = [next, Date.now()];
    if (next && next.version === version) shown = heard;
    else if (next && !isLoading) refresh(next.version);
    pulse();
    await new Promise((wake) => setTimeout(wake, 1000));
  }
}

byId("step").oninput = (event) => choose(+event.target.value);
// The slider spans only the steps in view, and the keys go on past its ends.
byId("step").onkeydown = (event) => {
  const page = Math.ceil((view.to - view.from) / 10);
  const move = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -page, PageUp: page, Home: -Infinity, End: Infinity }[event.key];
  const factor = { "+": 1 / ZOOM, "=": 1 / ZOOM, "-": ZOOM }[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey || !(move ?? factor)) return;
  event.preventDefault();
  if (move) choose(view.step + move); else zoom(factor);
};
byId("filter").oninput = (event) => setFilter(event.target.value);
byId("zoom-in").onclick = () => zoom(1 / ZOOM);
byId("zoom-out").onclick = () => zoom(ZOOM);
byId("zoom-all").onclick = () => zoom(Infinity);
byId("latest").onclick = () => (view.chosen === null ? choose(view.step) : ((view.chosen = null), update(), saveAddress()));
byId("smaller").onclick = () => scaleSheet(diagram.scale / 1.3);
byId("larger").onclick = () => scaleSheet(diagram.scale * 1.3);
byId("fit").onclick = () => fitSheet();
for (const area of document.querySelectorAll(".lanes, #ruler")) Object.assign(area, { onpointermove: point, onclick: point, onpointerleave: hideTip });
Object.assign(byId("canvas"), { onpointermove: light, onpointerleave: light, onclick: openBox, onkeydown: openBox });
byId("canvas").addEventListener("focusin", light);
addEventListener("hashchange", () => visit());
addEventListener("scroll", hideTip);

function redraw(rows) {
  allRows().forEach((row) => (row.drawn = null));
  drawAxis();
  drawRows(rows);
}

let windowWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth === windowWidth || !run.rows) return;
  windowWidth = innerWidth;
  redraw(rowsOnScreen);
  fitSheet(LEGIBLE);
});
// Labels are chosen for the paper's width, which a script cannot measure.
addEventListener("beforeprint", () => {
  document.body.classList.add("paper");
  redraw(allRows());
  document.body.classList.remove("paper");
  for (const { axis } of Object.values(panels)) {
    axis.replaceChildren();
    add(axis, "b", "", named(view.step));
    add(axis, "div", "track").append(...byId("axis").cloneNode(true).children);
  }
});
addEventListener("afterprint", () => redraw(rowsOnScreen));

visit(JSON.parse(byId("data").textContent));
if (run.live) follow();
