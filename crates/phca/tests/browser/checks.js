// What run.py asks of a page. Each function gives plain data.

const settled = () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))));
const every = (selector) => [...document.querySelectorAll(selector)];
const words = (selector) => every(selector).map((it) => it.textContent.trim());
const laneRow = (name) => every(".lane").find((row) => row.querySelector(".name").textContent === name);
const laneValue = (name) => laneRow(name).querySelector(".reading").textContent.trim();
const saying = (selector, text) => every(selector).find((it) => it.textContent.includes(text));

// The middle of an element, or a share of the way along it, once it is on the screen.
function place(target, share = 0.5) {
  const element = typeof target === "string" ? document.querySelector(target) : target;
  element.scrollIntoView({ block: "center", inline: "nearest" });
  const { left, top, width, height } = element.getBoundingClientRect();
  return [left + share * width, top + height / 2];
}

const placeInLane = (name, step) => place(laneRow(name).querySelector(".track"), shareOf(step + 0.5));

function placeOnWire(name) {
  const path = every("[data-ends]").find((wire) => wire.dataset.tip.includes(name)).querySelector(".reach");
  place(path);
  const { x, y } = path.getPointAtLength(path.getTotalLength() - 12).matrixTransform(path.getScreenCTM());
  return [x, y];
}

function isOnScreen(element, frame = { top: 0, left: 0, bottom: innerHeight, right: innerWidth }) {
  const { top, left, bottom, right } = element.getBoundingClientRect();
  return top >= frame.top && left >= frame.left && bottom <= frame.bottom + 1 && right <= frame.right + 1;
}

const isInDiagram = (selector) => isOnScreen(every(`#canvas ${selector}`)[0], every("#canvas")[0].getBoundingClientRect());

// The texts that overlap another, and those that stick out of the picture or of their box.
function clashes() {
  const found = [];
  for (const svg of every("svg.phca")) {
    const texts = [...svg.querySelectorAll("text")].filter((text) => text.textContent.trim());
    const boxes = texts.map((text) => [text, text.getBoundingClientRect()]);
    const frames = [...svg.querySelectorAll("rect:not(.label, .sensor)")].map((rect) => rect.getBoundingClientRect());
    const overlap = (a, b, slack) =>
      Math.min(a.right, b.right) - Math.max(a.left, b.left) > slack &&
      Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > slack;
    const inside = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 2 && a.bottom <= b.bottom + 2;
    boxes.forEach(([text, box], index) => {
      const crossed = boxes.slice(0, index).some(([, other]) => overlap(box, other, 3));
      const spilt = !inside(box, frames[0]) || frames.some((frame) => overlap(box, frame, 2) && !inside(box, frame));
      if (crossed || spilt) found.push(text.textContent);
    });
  }
  return found;
}

// What the diagram shows: by part, its class, its marking and its readings.
function boxes() {
  const part = (node) => [
    node.dataset.tip.split(":")[0],
    [node.getAttribute("class") ?? "", ...[...node.querySelectorAll(".marking, .value")].map((text) => text.textContent)],
  ];
  return Object.fromEntries(every("#canvas [data-part]").map(part));
}

// The elements that stick out of the page's width.
function overflowing() {
  const outside = every("body *").filter((it) => !it.closest("#canvas *, .unseen") && it.getBoundingClientRect().right > document.documentElement.clientWidth + 1);
  return outside.map((it) => it.id || it.className);
}

// The texts whose contrast with what is behind them is below WCAG's 4.5.
function faint() {
  const luminance = (colour) => {
    const [r, g, b] = colour.match(/[\d.]+/g).map((it) => it / 255).map((it) => (it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) => {
    if (element.matches(".label")) return getComputedStyle(element.parentNode.querySelector(`path.${element.classList[1]}`)).fill;
    const colour = getComputedStyle(element).backgroundColor;
    return colour.startsWith("rgb(") ? colour : behind(element.parentElement);
  };
  const texts = every("body :not(svg *, script, noscript)").filter((it) => [...it.childNodes].some((node) => node.nodeType === 3 && node.data.trim()));
  const ratio = (it) => luminance(getComputedStyle(it).color) / luminance(behind(it));
  return texts.filter((it) => Math.max(ratio(it), 1 / ratio(it)) < 4.5).map((it) => it.textContent);
}
