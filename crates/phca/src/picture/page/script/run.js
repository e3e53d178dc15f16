// The document, and what it says of any step. Nothing here touches the page.

let run;

// The index of the last of some rising steps that is not after this one, or -1.
function indexAt(steps, step) {
  let low = 0, high = steps.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (steps[middle] <= step) low = middle + 1; else high = middle;
  }
  return low - 1;
}

// A value that changes now and then. It is an index, or -1 for none.
class Trace {
  constructor(changes) {
    this.steps = new Float64Array(changes.length / 2);
    this.values = new Int32Array(changes.length / 2);
    for (let i = 0, step = 0; i < this.steps.length; i++) {
      this.steps[i] = step += changes[2 * i];
      this.values[i] = changes[2 * i + 1] - 1;
    }
  }

  at(step) {
    return this.values[indexAt(this.steps, step)] ?? -1;
  }

  // Calls visit(first, end, value) for each stretch of these steps that has a value.
  each(from, to, visit) {
    for (let i = Math.max(0, indexAt(this.steps, from)); from < to && this.steps[i] < to; i++) {
      if (this.values[i] >= 0) visit(Math.max(from, this.steps[i]), Math.min(to, this.steps[i + 1] ?? to), this.values[i]);
    }
  }
}

const SURE = 0.9, NOTABLE = 0.01;

function load(data) {
  run = { ...data, end: data.first + data.rows, unread: new Trace(data.unread) };
  // By location, the faults that the last diagnosis names or offers as another cause.
  run.faults = new Map();
  for (const problem of run.problems) {
    problem.causes.forEach(({ probability, faults }, rank) => {
      const chance = probability?.[0] ?? 1, isLikeliest = rank === 0;
      if (!isLikeliest && chance < NOTABLE) return;
      const isSure = chance >= SURE && problem.kind !== "suspected";
      for (const fault of faults) {
        if (!run.faults.has(fault.id)) run.faults.set(fault.id, { ...fault, isSure, isLikeliest, chance: probability?.[1] });
      }
    });
  }
  for (const lane of [...run.parts, ...run.signals]) {
    for (const key of ["changes", "blames", "expected"]) lane[key] &&= new Trace(lane[key]);
    if (lane.plot) {
      let step = run.first;
      lane.plot.steps = Float64Array.from(lane.plot.values, (_, i) => (lane.plot.gaps ? (step += lane.plot.gaps[i]) : step + i));
    }
  }
  run.part = new Map(run.parts.map((lane) => [lane.id, Object.assign(lane, { faults: [] })]));
  run.signal = new Map(run.signals.map((lane) => [lane.id, Object.assign(lane, { cited: [] })]));
  for (const fault of run.faults.values()) run.part.get(fault.part)?.faults.push(fault);
  for (const { signal, step } of run.problems.flatMap((problem) => problem.symptoms)) run.signal.get(signal)?.cited.push(step);
}

const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (number, low, high) => Math.max(low, Math.min(high, number));

// A step's time as the log writes it, unless that only repeats the step.
function timeOf(step) {
  const time = run.times[step - run.first] ?? run.old_times[step] ?? "";
  return time !== "" && +time !== step ? time.slice(0, 40) : "";
}

function named(step) {
  const time = timeOf(step);
  return `step ${step}` + (time ? ` (${isNaN(time) ? "" : "t = "}${time})` : "");
}

// A number to so many digits, with an exponent only if it is very large or small.
function short(number, digits) {
  const rounded = +number.toPrecision(clamp(digits, 1, 15)), size = Math.abs(rounded);
  return size && (size < 1e-4 || size >= 1e10) ? rounded.toExponential() : `${rounded}`;
}

// Two numbers, with enough digits to tell them apart.
function apart(low, high) {
  const digits = 2 + Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low)));
  return [low, high].map((end) => short(end, high > low ? Math.max(2, digits) : 6));
}

// The diagnosed fault that a lane is blamed on at a step. One that was withdrawn changed nothing.
function blameAt(lane, step) {
  const fault = run.faults.get(lane.blames.at(step));
  return fault?.isLikeliest && step >= fault.since ? fault : undefined;
}

// How a part's marking is shown: as a "fault", "possible", "withdrawn" or "" for a plain mode.
function kindOf(state) {
  return state.fault === null ? "" : state.withdrawn ? "withdrawn" : run.faults.get(state.fault)?.isSure ? "fault" : "possible";
}

// A part at a step: its marking, how it is shown, and why in words.
function partAt(lane, step) {
  const state = lane.states[lane.changes.at(step)], name = state?.name ?? "", kind = state ? kindOf(state) : "";
  if (kind === "fault") return { name, kind, note: "fault" };
  const maybe = lane.faults.find((fault) => fault.since <= step && step < (fault.until ?? Infinity)) ?? (kind === "possible" && run.faults.get(state.fault));
  if (maybe) return { name, kind: "possible", note: `${maybe.name.slice(lane.name.length + 1)}: ${maybe.chance} likely`, chance: maybe.chance };
  if (kind) return { name, kind, note: "believed then, but not blamed" };
  const blame = blameAt(lane, step);
  if (blame) return { name, kind: "changed", note: `changed by ${blame.name}` };
  return { name, kind, note: lane.blames.at(step) >= 0 ? "as believed then, under a fault that is not blamed" : "" };
}

const isOutside = (plot, i) => plot.values[i] !== null && plot.low[i] != null && (plot.values[i] < plot.low[i] || plot.values[i] > plot.high[i]);

// A signal at a step: its value, its number, what was expected, and whether a fault has set it off that.
function signalAt(lane, step) {
  const value = lane.changes.at(step), due = lane.expected.at(step), blame = blameAt(lane, step);
  const now = { word: lane.values[value] ?? "", number: null, expected: "", isOff: !!blame && value >= 0 && due >= 0 && due !== value };
  if (now.isOff) now.expected = lane.values[due];
  const i = lane.plot ? indexAt(lane.plot.steps, step) : -1;
  if (i >= 0 && lane.plot.values[i] !== null) {
    const { steps, values, low, high } = lane.plot;
    now.number = values[i];
    // A thinned plot may have only an earlier number.
    if (steps[i] !== step) now.from = steps[i];
    if (low[i] != null) Object.assign(now, { expected: apart(low[i], high[i]).join(" to "), isOff: !!blame && isOutside(lane.plot, i) });
  }
  return now;
}

// Whether a lane fits the filter: by its own name, or by that of a part or signal that goes with it.
function matching(filter) {
  const terms = filter.toLowerCase().split(",").map((term) => term.replace(/\s+/g, "")).filter(Boolean);
  if (!terms.length) return null;
  const fits = (name) => terms.some((term) => name.toLowerCase().replace(/\s+/g, "").includes(term));
  const signals = new Set(run.signals.filter((lane) => fits(lane.name)).map((lane) => lane.id));
  const own = run.parts.filter((lane) => fits(lane.name));
  const parts = new Set([...own, ...run.parts.filter((lane) => lane.signals.some((id) => signals.has(id)))].map((lane) => lane.id));
  own.forEach((lane) => lane.signals.forEach((id) => run.signal.has(id) && signals.add(id)));
  return { parts, signals, fits };
}

