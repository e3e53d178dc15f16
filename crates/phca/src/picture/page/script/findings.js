// The page's words: the headline, a card for each problem, the recovery, the rivals and the notes.

const BADGES = { shown: "Finding", suspected: "Suspected", blamed: "In the likeliest history", cleared: "Cleared" };

// The first few of some items, or all of them once the reader has asked.
function longList(parent, key, items, most, noun, write) {
  firstOf(key, items, most).forEach(write);
  opener(parent, key, items.length, most, noun, writeWords);
}

function action(parent, className, key, text, onclick) {
  const button = Object.assign(add(parent, "button", className, text), { onclick });
  button.dataset.key = key;
  return button;
}

function disclosure(parent, key, title) {
  const details = Object.assign(add(parent, "details"), { open: view.open.has(key) });
  add(details, "summary", "", title).dataset.key = key;
  details.ontoggle = () => view.open[details.open ? "add" : "delete"](key);
  return details;
}

function dates({ since, until, onset }) {
  if (since === null) return "";
  if (until !== null) return `from ${named(since)} until ${named(until)}`;
  if (!onset || onset[0] === onset[1]) return `since ${named(since)}`;
  return `probably since ${named(since)}; 90% within steps ${onset[0]} to ${onset[1]}`;
}

function writeProblem(problem) {
  const card = add(byId("findings"), "article", `card ${problem.kind}`), key = `${problem.kind} ${problem.causes[0]?.faults[0]?.name}`;
  const head = add(card, "h2");
  add(head, "span", "badge", BADGES[problem.kind]);
  if (problem.probability) add(head, "span", "", ` ${problem.probability[1]} sure that something is wrong, noticed at ${named(problem.noticed)}`);
  const causes = add(card, "div", "causes"), notable = problem.causes.filter((cause) => (cause.probability?.[0] ?? 1) >= NOTABLE);
  longList(causes, `${key} causes`, problem.causes, clamp(notable.length, 1, 4), "possible cause", ({ probability, faults }, rank) => {
    faults.forEach((fault, index) => {
      const line = add(causes, "div", "cause"), chance = add(line, "span", "chance", index ? "and " : probability ? `${rank ? "or " : ""}${probability[1]} ` : "");
      if (probability && !index) chance.style.setProperty("--share", `${100 * probability[0]}%`);
      action(line, "link", `${key} ${rank} ${fault.name}`, fault.name, () => reveal(panels.modes, run.part.get(fault.part), fault.since));
      add(line, "span", "dates", ` ${dates(fault)}`);
    });
  });
  const symptoms = problem.symptoms.filter(({ signal }) => run.signal.has(signal));
  if (symptoms.length) {
    const list = add(card, "div", "chips evidence");
    add(list, "span", "lead", "Evidence");
    longList(list, `${key} evidence`, symptoms, 3, "signal", ({ signal, step, read, expected }) => {
      const lane = run.signal.get(signal), chip = action(list, "chip", `${key} ${lane.name}`, "", () => reveal(panels.signals, lane, step));
      add(chip, "b", "", `${lane.name} = ${read}`);
      chip.append(` at step ${step}` + (expected ? `, expected ${expected}` : ""));
    });
  }
  if (problem.changed.length) {
    const list = add(card, "div", "chips effects"), isSure = problem.causes[0].faults.every((fault) => run.faults.get(fault.id).isSure);
    add(list, "span", "lead", isSure ? "It changed" : "If so, it changed");
    longList(list, `${key} changed`, problem.changed.map((id) => run.part.get(id)), 5, "part", (lane) => {
      action(list, "chip", `${key} part ${lane.name}`, lane.name, () => (setFilter(lane.name), byId("run").scrollIntoView()));
    });
  }
  if (problem.accounts.length) add(disclosure(card, `${key} why`, "Why the model says so"), "pre", "", problem.accounts.join("\n"));
}

function writeLatent() {
  const card = add(byId("findings"), "article", "card latent"), head = add(card, "h2"), causes = add(card, "div", "causes");
  add(head, "span", "badge", "Latent");
  add(head, "span", "", " These have had time to happen unseen, and are not blamed");
  longList(causes, "latent", run.latent, 3, "latent fault", ([name, chance, why, test]) => {
    const line = add(causes, "div", "cause");
    add(line, "span", "chance", `${chance} `).style.setProperty("--share", chance.replace(/[<>]/, ""));
    add(line, "b", "", name);
    add(line, "span", "dates", ` ${why}${test ? `; ${test}` : ""}`);
  });
}

function writeNotes() {
  const notes = [...run.notes], section = byId("notes");
  if (run.thinned) notes.unshift("This run is long, so some lanes have lost detail. A thinned plot keeps the lowest and highest number of each stretch of rows, and every number near the evidence. Faulty parts' modes are whole.");
  if (!run.reasons && !run.live) notes.unshift("This run is too long to weigh each reading's share of the evidence here. The command phca explain does that.");
  if (!run.exact && run.rows) notes.unshift("The diagnosis is not proven to be exact.");
  if (!notes.length) return;
  add(section, "h2", "", "Notes");
  const list = add(section, "ul");
  longList(section, "notes", notes, 6, "note", (note) => add(list, "li", "", note));
}

function writeWords() {
  for (const id of ["caveats", "findings", "recoveries", "reasons", "notes"]) byId(id).replaceChildren();
  const { text, tone, caveats } = run.headline;
  // A screen reader says the headline whenever it is written.
  if (byId("headline").textContent !== text) byId("headline").textContent = text;
  document.body.dataset.tone = tone;
  caveats.forEach(([tone, caveat]) => add(byId("caveats"), "li", tone, `${caveat}.`));
  longList(byId("findings"), "findings", run.problems, 12, "problem", writeProblem);
  if (run.latent.length) writeLatent();
  for (const [goal, procedure] of run.recoveries) {
    const card = add(byId("recoveries"), "article", "card recovery"), head = add(card, "h2");
    add(head, "span", "badge", "Recovery");
    add(head, "span", "", ` How to reach the goal ${goal}. This is advice: phca sends nothing`);
    const text = add(card, "pre");
    longList(card, `goal ${goal}`, procedure.trimEnd().split("\n"), 12, "line", (line) => text.append(`${line}\n`));
  }
  if (run.reasons?.rivals.length > 1) {
    add(byId("reasons"), "h2", "", "Whole diagnoses, best first");
    const list = add(byId("reasons"), "ol");
    longList(byId("reasons"), "rivals", run.reasons.rivals, 5, "rival", ({ name, odds, text }) => {
      const item = add(list, "li");
      if (text.trim().includes("\n")) add(disclosure(item, `rival ${name}`, name + odds), "pre", "", text);
      else item.append(`${name}${odds} `), add(item, "span", "dates", text);
    });
    if (run.reasons.advice) add(byId("reasons"), "pre", "", run.reasons.advice);
  }
  writeNotes();
}

