// The wiring, one sheet at a time, marked as the plant was at the chosen moment.

const sheets = JSON.parse(byId("wiring").textContent);
// Below this scale a sheet's text cannot be read, so it opens no smaller, and scrolls.
const LEGIBLE = 0.6;
const GRAVITY = ["", "withdrawn", "changed", "possible", "fault"];
const diagram = { svg: "", scale: 1, parts: [], signals: [], groups: [] };

const sheetOf = (key) => (key === "near" ? run.near : sheets[key]);
const homes = new Map(sheets.flatMap((sheet, index) => sheet.parts.map((id) => [id, index])));
// By sheet, every part in its group.
const members = sheets.map(() => []);
homes.forEach((home, id) => {
  for (let sheet = home; sheet !== null; sheet = sheets[sheet].parent) members[sheet].push(id);
});

function showSheet(key = view.sheet) {
  view.sheet = sheetOf(key)?.svg ? `${key}` : "0";
  const canvas = byId("canvas"), sheet = sheetOf(view.sheet);
  if (diagram.svg !== sheet.svg) {
    // The drawing comes from phca, which has escaped all text in it.
    canvas.innerHTML = diagram.svg = sheet.svg;
    const find = (key) => [...canvas.querySelectorAll(`[data-${key}]`)].map((node) => ({ node, id: +node.dataset[key] }));
    Object.assign(diagram, { parts: find("part"), signals: find("signal"), groups: find("sheet") });
    for (const box of diagram.parts) box.text = box.node.querySelector(".marking"), (box.room = box.text?.textContent.length);
    for (const title of canvas.querySelectorAll("title")) title.parentNode.parentNode.dataset.tip = title.textContent, title.remove();
    for (const { node } of [...diagram.parts.filter(({ node }) => !node.querySelector(":scope > g > .sensor")), ...diagram.groups]) {
      node.setAttribute("role", "button");
      node.setAttribute("tabindex", 0);
    }
    markDiagram();
    fitSheet(LEGIBLE);
  }
  const trail = [];
  for (let at = view.sheet === "near" ? null : +view.sheet; at; at = sheets[at].parent) trail.unshift(`${at}`);
  const keys = ["0", ...trail, ...(run.near ? ["near"] : [])];
  keepingFocus(() => {
    byId("sheets").replaceChildren();
    for (const key of keys.length > 1 ? keys : []) {
      const button = add(byId("sheets"), "button", "", sheetOf(key).title);
      button.dataset.key = `sheet ${key}`;
      button.setAttribute("aria-current", key === view.sheet);
      button.onclick = () => (showSheet(key), saveAddress());
    }
  });
}

function scaleSheet(scale) {
  const canvas = byId("canvas"), svg = canvas.firstElementChild;
  const centre = [(canvas.scrollLeft + canvas.clientWidth / 2) / diagram.scale, (canvas.scrollTop + canvas.clientHeight / 2) / diagram.scale];
  diagram.scale = clamp(scale, 0.05, 3);
  svg.style.width = `${Math.floor(svg.viewBox.baseVal.width * diagram.scale)}px`;
  canvas.scrollTo(centre[0] * diagram.scale - canvas.clientWidth / 2, centre[1] * diagram.scale - canvas.clientHeight / 2);
}

// Fits the sheet's width, and its height too if there is no least scale.
function fitSheet(least = 0) {
  const canvas = byId("canvas"), { width, height } = canvas.firstElementChild.viewBox.baseVal;
  scaleSheet(clamp(Math.min((canvas.offsetWidth - 20) / width, least ? 1 : (parseFloat(getComputedStyle(canvas).maxHeight) - 4) / height), least, 1));
  scrollSheet();
}

// Brings the likeliest thing of interest to the middle, so that a sheet never opens on blank space.
function scrollSheet() {
  const canvas = byId("canvas"), frame = canvas.getBoundingClientRect();
  const box = [".match", ".fault", ".possible", ".changed", "[data-node]"].map((kind) => canvas.querySelector(kind)).find(Boolean)?.getBoundingClientRect();
  if (box) canvas.scrollBy(box.left + box.width / 2 - frame.left - frame.width / 2, box.top + box.height / 2 - frame.top - frame.height / 2);
}

function markDiagram() {
  const write = (box, className, label) => {
    if (box.className !== className) box.node.setAttribute("class", (box.className = className));
    if (label && box.label !== label) box.node.setAttribute("aria-label", (box.label = label));
  };
  const isMatch = (ids) => (view.match && ids.some((id) => view.match.parts.has(id)) ? " match" : "");
  for (const box of diagram.parts) {
    const lane = run.part.get(box.id), { name, kind, note } = partAt(lane, view.step);
    write(box, kind + isMatch([box.id]), [lane.name, name, note].filter(Boolean).join(", "));
    const shown = [name, name.replace(/^[\w.]*\./, "")].find((text) => text.length <= box.room) ?? `${name.replace(/^[\w.]*\./, "").slice(0, box.room - 1)}…`;
    if (box.text && box.text.textContent !== shown) box.text.textContent = shown;
  }
  for (const box of diagram.signals) {
    const lane = run.signal.get(box.id), now = lane && signalAt(lane, view.step), text = box.node.querySelector(".value");
    const brief = (number) => [4, 3, 2, 1].map((digits) => short(number, digits)).find((text) => text.length <= 7) ?? number.toExponential(0);
    const shown = !now ? "" : now.word || (now.number === null ? "" : brief(now.number));
    if (text.textContent !== shown) text.textContent = shown;
    write(box, now?.isOff ? "off" : "");
  }
  for (const box of diagram.groups) {
    const kinds = members[box.id].map((id) => partAt(run.part.get(id), view.step).kind);
    const counts = [["fault", "faulty"], ["possible", "possibly faulty"], ["changed", "changed"]].map(([kind, word]) => [kinds.filter((it) => it === kind).length, word]);
    const label = [sheets[box.id].title, ...counts.filter(([count]) => count).map((pair) => pair.join(" "))].join(", ");
    write(box, GRAVITY.findLast((kind) => !kind || kinds.includes(kind)) + isMatch(members[box.id]), label);
  }
}

// Turns to a sheet that has a box which fits the filter.
function findOnDiagram() {
  const [first] = view.match?.parts ?? [];
  if (homes.has(first) && !sheetOf(view.sheet).parts.includes(first)) showSheet(homes.get(first));
  markDiagram();
  if (view.match) scrollSheet();
}

// Lights the wire that is pointed at with the boxes at its ends, or a box with all its wires.
function light(event) {
  const canvas = byId("canvas"), wire = event.target.closest("[data-ends]"), node = event.target.closest("[data-node]");
  canvas.querySelectorAll("[data-lit]").forEach((lit) => delete lit.dataset.lit);
  for (const lit of wire ? [wire] : node ? canvas.querySelectorAll(`[data-ends~="${node.dataset.node}"]`) : []) {
    const ends = lit.dataset.ends.split(" ").map((end) => canvas.querySelector(`[data-node="${end}"]`));
    [lit, ...ends].forEach((it) => (it.dataset.lit = ""));
  }
  const tipped = event.target.closest("[data-tip], [data-sheet]");
  if (!tipped || event.type !== "pointermove") return hideTip();
  const lane = run.part.get(+tipped.dataset.part), signal = run.signal.get(+event.target.closest("[data-signal]")?.dataset.signal);
  const { value, note } = lane ? readPart(lane, view.step) : {}, read = signal && readSignal(signal, view.step);
  const lines = [lane && [value, note].filter(Boolean).join(", "), read && [`${signal.name}: ${read.value}`, read.note].filter(Boolean).join(", ")];
  showTip(event, tipped.dataset.tip ?? tipped.getAttribute("aria-label"), ...lines);
}

// A group opens its sheet, and a part shows its lanes.
function openBox(event) {
  if (event.type === "keydown" && !["Enter", " "].includes(event.key)) return;
  const { sheet, part } = event.target.closest("[data-part], [data-sheet]")?.dataset ?? {};
  if (sheet ?? part) event.preventDefault(), hideTip();
  if (sheet) showSheet(sheet), saveAddress(), byId("canvas").focus({ preventScroll: true });
  if (part) setFilter(run.part.get(+part).name), byId("run").scrollIntoView();
}

