// What run.py asks of a page. Each function gives plain data.

// The texts that overlap another, and those that stick out of the picture or of their box.
function clashes() {
  const found = [];
  for (const svg of document.querySelectorAll("svg")) {
    const texts = [...svg.querySelectorAll("text")].filter((text) => text.textContent.trim());
    const boxes = texts.map((text) => [text, text.getBoundingClientRect()]);
    const frames = [...svg.querySelectorAll("rect:not(.label, .chip)")].map((rect) => rect.getBoundingClientRect());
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
function diagram() {
  const part = (node) => [
    node.querySelector(".name").textContent,
    [node.getAttribute("class") ?? "", ...[...node.querySelectorAll(".marking, .value")].map((text) => text.textContent)],
  ];
  return Object.fromEntries([...document.querySelectorAll("#canvas [data-part]")].map(part));
}

// Clicks a step in the timeline, as a user would.
function click(step) {
  const canvas = document.querySelector("#modes canvas"), { left, top } = canvas.getBoundingClientRect();
  const clientX = left + scale(plotWidth())(step + 0.5);
  canvas.dispatchEvent(new PointerEvent("pointerdown", { clientX, clientY: top + 5, buttons: 1 }));
  return diagram();
}

const words = (id) => document.getElementById(id).textContent;
