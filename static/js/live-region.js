// Keeps a part of a page equal to the HTML that a stream sends, and draws its charts.
/// <reference path="../vendor/uplot-1.6.32/uPlot.d.ts" />

const region = /** @type {HTMLElement} */ (document.querySelector("[data-live]"));
const pause = /** @type {HTMLElement} */ (document.querySelector("[data-live-pause]"));
const stale = /** @type {HTMLElement} */ (document.querySelector("[data-live-stale]"));

/**
 * Changes a node's children in place, so that focus, selection and scrolling survive.
 * @param {Node} node
 * @param {Node} model
 */
function morph(node, model) {
  const wanted = [...model.childNodes];
  while (node.childNodes.length > wanted.length) node.lastChild?.remove();
  wanted.forEach((next, i) => {
    const now = node.childNodes[i];
    if (!now) node.appendChild(next);
    else if (now.nodeName !== next.nodeName) now.replaceWith(next);
    else if (now instanceof Element && next instanceof Element) {
      for (const name of now.getAttributeNames()) if (!next.hasAttribute(name)) now.removeAttribute(name);
      for (const { name, value } of next.attributes) if (now.getAttribute(name) !== value) now.setAttribute(name, value);
      if (!now.hasAttribute("data-chart")) morph(now, next);
    } else if (now.nodeValue !== next.nodeValue) now.nodeValue = next.nodeValue;
  });
}

/** @type {Map<HTMLElement, uPlot>} */
const charts = new Map();
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
/** @param {number} ms */
const clock = (ms) => new Date(ms).toISOString().slice(11, 19);
/** @param {HTMLElement} box */
const sizeOf = (box) => ({ width: box.clientWidth, height: box.clientHeight - 24 }); // room for the legend

/** @param {HTMLElement} box */
function newChart(box) {
  const style = getComputedStyle(box);
  const axis = { stroke: () => style.color, ticks: { show: false }, grid: { stroke: () => style.outlineColor, width: 1 } };
  const minutes = [0.25, 0.5, 1, 2, 5, 10].map((n) => n * 60000);
  box.replaceChildren();
  return new uPlot({
    ...sizeOf(box),
    ms: 1,
    cursor: { y: false, drag: { x: false } },
    scales: {
      x: { range: (_, from, to) => [Math.min(from, to - 60000), to] },
      y: { range: (_, __, top) => [0, Math.max(top * 1.1, 4)] },
    },
    axes: [
      { ...axis, size: 26, space: 80, incrs: minutes, values: (_, ticks) => ticks.map((ms) => clock(ms).replace(/:00$/, "")) },
      { ...axis, size: 44, values: (_, ticks) => ticks.map((n) => compact.format(n)) },
    ],
    series: [
      { label: "at", value: (_, ms) => (ms === null ? "–" : clock(ms)) },
      {
        label: box.dataset.unit,
        width: 1.5,
        // A sample between two unknown ones has no line, so it gets a dot.
        points: { size: 4, filter: ({ data: [, y] }) => [...y.keys()].filter((i) => y[i] !== null && (y[i - 1] ?? y[i + 1] ?? null) === null) },
        stroke: () => style.caretColor,
        fill: () => style.caretColor.replace(")", ", 0.12)"),
        value: (_, n) => n?.toLocaleString("en") ?? "–",
      },
    ],
  }, [[], []], box);
}

function draw() {
  for (const [box, chart] of charts) {
    if (box.contains(chart.root) && box.isConnected) continue;
    chart.destroy();
    charts.delete(box);
  }
  for (const box of /** @type {NodeListOf<HTMLElement>} */ (region.querySelectorAll("[data-chart]"))) {
    const chart = charts.get(box) ?? newChart(box);
    charts.set(box, chart);
    chart.setSize(sizeOf(box));
    chart.setData(JSON.parse(String(box.dataset.chart)));
  }
}

/** @type {EventSource | undefined} */
let source;
let paused = false;
let retry = 0;

function connect() {
  source?.close();
  clearTimeout(retry);
  if (paused || document.hidden) return;
  source = new EventSource(String(region.dataset.live));
  source.onmessage = ({ data }) => {
    morph(region, Object.assign(document.createElement("template"), { innerHTML: data }).content);
    stale.hidden = true;
    draw();
  };
  // After an error status, such as a proxy's 502, the browser would not try again.
  source.onerror = () => {
    stale.hidden = false;
    retry = setTimeout(connect, 2000 + Math.random() * 3000);
    source?.close();
  };
}

pause.addEventListener("click", () => {
  paused = !paused;
  pause.textContent = paused ? "Resume updates" : "Pause updates";
  connect();
});
document.addEventListener("visibilitychange", connect);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
new ResizeObserver(draw).observe(region);
connect();

export {};
