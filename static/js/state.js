// Keeps the state table, or one key's page, live. A changed row is redrawn in place.
// Whatever would move rows is fetched from the server, once the reader is not using them.
import { connect } from "../tidemark.js";
import { draw, idOf, parseRecord, versionOf } from "./cells.js";
import { inUse } from "./console.js";

const badges = {
  connecting: ["Connecting", "neutral"],
  live: ["Live", "ok"],
  stale: ["Kafka is down", "warn"],
  paused: ["Paused", "neutral"],
  failed: ["Not live", "danger"],
  closed: ["Not live", "neutral"],
};

/** @type {import("../tidemark.js").Connection | undefined} */
let connection;
/** @type {Map<string, HTMLElement>} */
let rows = new Map();
/** @type {Set<string>} */
let selected = new Set();
let paused = false;
let outdated = false; // the page needs more than a redrawn row
let nextRefresh = 0;
/** Where the table was scrolled to: its first row in view, and that row's distance from the top. */
let anchor = { left: 0, top: 0, id: "", offset: 0 };
let address = "";

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement | null} */ (document.querySelector(`#state ${selector}`));
const boxes = () => /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll("#selection tbody input")]);

/** Takes over the part that the server has just drawn. */
function attach() {
  const earlier = rows;
  const refreshed = address === (address = document.getElementById("state")?.getAttribute("hx-get") ?? "");
  const drawn = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("#state [data-key]")]);
  rows = new Map(drawn.map((row) => [decodeURIComponent(row.dataset.key ?? ""), row]));
  for (const [id, row] of rows) if (refreshed && earlier.get(id)?.dataset.version !== row.dataset.version) flash(row);
  for (const box of boxes()) box.checked = selected.has(box.value);
  const anchored = rows.get(anchor.id);
  find(".table")?.scrollTo(anchor.left, !refreshed ? 0 : anchored ? anchored.offsetTop - anchor.offset : anchor.top);
  showSelection();
  outdated = false;

  const wasLive = connection?.status === "live";
  connection?.close();
  const badge = find("[data-stream]");
  if (!badge) return;
  /** @type {(status: keyof typeof badges, error?: Error) => void} */
  const show = (status, error) =>
    Object.assign(badge, { textContent: badges[status][0], className: `badge live ${badges[status][1]}`, title: error?.message ?? "" });
  if (wasLive) show("live");
  connection = connect(badge.dataset.stream ?? "", { lastEventId: badge.dataset.streamId, parse: parseRecord, onChange: apply, onStatus: show });
  if (paused) setPaused(true);
}

/** @param {import("../tidemark.js").Change} change */
function apply({ records, snapshot, state }) {
  if (snapshot && records.length !== rows.size) outdated = true;
  for (const record of new Map(records.map((record) => [idOf(record), record])).values()) {
    const row = rows.get(idOf(record));
    if (record.deleted) {
      row?.classList.add("deleted");
      outdated ||= !!row;
    } else if (!(row instanceof HTMLTableRowElement)) {
      outdated ||= row?.dataset.version !== versionOf(record);
    } else if (row.dataset.version !== versionOf(record) || row.classList.contains("deleted")) {
      // A move to another partition may start or end a conflict between copies.
      if (!draw(row, record) || parseInt(row.dataset.version ?? "") !== parseInt(versionOf(record))) outdated = true;
      row.dataset.version = versionOf(record);
      row.classList.remove("deleted");
      flash(row);
    }
  }
  state.clear(); // the rows are the only copy that is needed
  refreshIfFree();
}

/** @param {HTMLElement} row */
function flash(row) {
  row.classList.add("flash");
  for (const animation of row.getAnimations({ subtree: true })) animation.currentTime = 0;
}

function refreshIfFree() {
  if (!outdated || paused || document.hidden || performance.now() < nextRefresh) return;
  const steady = find("[data-steady]");
  const busy = (steady && inUse(steady)) || find(":is(dialog, details)[open]") || document.querySelector("#state-search.htmx-request, #state .htmx-request:is(form, button)");
  if (busy) find("[data-show-changes]")?.removeAttribute("hidden");
  else refresh();
}

function refresh() {
  const started = performance.now();
  nextRefresh = Infinity;
  document.getElementById("state")?.dispatchEvent(new Event("refresh"));
  // A search of a large topic is slow, and is repeated all the less often.
  const rest = () => (nextRefresh = performance.now() + Math.max(1000, 4 * (performance.now() - started)));
  document.addEventListener("htmx:afterRequest", rest, { once: true });
}

/** @param {boolean} now */
function setPaused(now) {
  paused = now;
  find("[data-pause]")?.replaceChildren(paused ? "Resume" : "Pause");
  if (paused) connection?.pause();
  else connection?.resume();
}

function showSelection() {
  selected = new Set(boxes().flatMap((box) => (box.checked ? [box.value] : [])));
  const { size } = selected;
  Object.assign(find("#select-all") ?? {}, { checked: size === rows.size, indeterminate: size > 0 && size < rows.size });
  Object.assign(find("#delete-selected") ?? {}, { hidden: !size, textContent: `Delete ${size} ${size === 1 ? "key" : "keys"}…` });
}

document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement) || !target.closest("#selection")) return;
  if (target.id === "select-all") for (const box of boxes()) box.checked = target.checked;
  showSelection();
});

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  if (target.closest("[data-pause]")) setPaused(!paused);
  else if (target.closest("[data-show-changes]")) refresh();
  else if (target.closest("#selection td") && getSelection()?.type !== "Range") target.closest("tr")?.querySelector("a")?.click();
});

document.addEventListener("htmx:beforeSwap", () => {
  const { scrollLeft: left = 0, scrollTop: top = 0 } = find(".table") ?? {};
  const [id = "", row] = [...rows].find(([, row]) => top > 0 && row.offsetTop >= top) ?? [];
  anchor = { left, top, id, offset: (row?.offsetTop ?? 0) - top };
});
document.addEventListener("htmx:afterSwap", ({ target }) => target instanceof Element && target.id === "state" && attach());
setInterval(refreshIfFree, 250);
attach();
