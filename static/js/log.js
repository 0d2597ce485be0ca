// Fills the log, or a key's timeline, from the server's search, and then follows the log.
import { inUse } from "./console.js";

/**
 * As logEvent in handlers/log_events.go.
 * @typedef {{html?: string, older: string, read: number, total: number, done?: boolean, inexact?: boolean, missing?: string,
 *   cursor?: string, skipped?: boolean, stalled?: string, error?: string}} Message
 */

const MOST_ROWS = 500;

const root = /** @type {HTMLElement} */ (document.getElementById("found"));
/** @param {string} name */
const part = (name) => /** @type {HTMLElement} */ (root.querySelector(`[data-${name}]`));
const results = part("results");
const list = results.querySelector("table") ?? results;
const next = /** @type {HTMLAnchorElement} */ (root.querySelector("[rel=next]"));
const count = () => list.querySelectorAll("[data-item]").length;
const reading = () => inUse(results) || results.getBoundingClientRect().top < 0;

/** @type {EventSource | undefined} */
let source;
let stopped = false;
let cursor = root.dataset.cursor ?? "";
let paused = false;
/** When the tail may connect again: never, while the search runs or after a failure. */
let tailFrom = Infinity;
let held = false; // there are new records, but the reader is using the table

/**
 * @param {string} address
 * @param {string} name
 * @param {string} value
 */
function withParameter(address, name, value) {
  const url = new URL(address, location.href);
  url.searchParams.set(name, value);
  return url.href;
}

/**
 * @param {string} address
 * @param {(message: Message) => void} onMessage
 * @param {() => void} onBreak
 */
function listen(address, onMessage, onBreak) {
  source = new EventSource(address);
  source.onmessage = ({ data }) => onMessage(JSON.parse(data));
  source.onerror = () => (hangUp(), onBreak());
}

function hangUp() {
  source?.close();
  source = undefined;
}

/** @param {string} html */
const parse = (html) => [...Object.assign(document.createElement("template"), { innerHTML: html }).content.children];

/** @param {string} older */
const leadOn = (older) => Object.assign(next, { href: withParameter(next.href, "after", older), hidden: !older });

/** @param {string} text */
const showError = (text) => Object.assign(part("error"), { textContent: text, hidden: false });

function showCount() {
  const [n, [one, many]] = [count(), String(root.dataset.noun).split("|")];
  part("count").textContent = `${stopped ? "Stopped at " : ""}${n.toLocaleString("en")} ${n === 1 ? one : many}`;
  results.hidden = !n;
  if (n) part("none").hidden = true;
}

/** @param {Message} message */
function onFound({ html = "", older, read, total, done, inexact, missing, error }) {
  if (error) return void (showError(error), endSearch(false));
  for (const item of parse(html)) {
    document.getElementById(item.id)?.remove(); // a version comes again with its diff
    list.append(item);
    item.setAttribute("data-older", older);
    /** @type {any} */ (window).htmx.process(item);
  }
  leadOn(older);
  showCount();
  Object.assign(root.querySelector("progress") ?? {}, { max: total || 1, value: read });
  Object.assign(part("inexact") ?? {}, { hidden: !inexact });
  if (missing) Object.assign(part("missing"), { textContent: missing, hidden: false });
  const searching = root.dataset.noun !== "record|records";
  if (searching) part("read").textContent = `${read.toLocaleString("en")} of ${total.toLocaleString("en")} offsets read`;
  if (done) endSearch(true);
}

/** @param {boolean} whole */
function endSearch(whole) {
  hangUp();
  stopped = !whole;
  showCount();
  for (const running of root.querySelectorAll("[data-running]")) running.remove();
  part("none").hidden = stopped || count() > 0;
  if (stopped) next.firstChild?.replaceWith("Search on");
  else if (root.dataset.tail) [tailFrom, part("pause").hidden] = [0, false];
  tend();
}

/**
 * @param {string} text
 * @param {string} tone
 * @param {string} [title]
 */
function showState(text, tone, title = "") {
  if (part("state").textContent !== text) Object.assign(part("state"), { textContent: text, className: `badge live ${tone}`, title, hidden: false });
}

/** @param {Message} message */
function onNews({ html = "", older, cursor: now = cursor, skipped, stalled, missing, error }) {
  if (error) {
    tailFrom = Infinity;
    return void (hangUp(), showError(error), showState("Not live", "danger"));
  }
  if (stalled) showState("Kafka is down", "warn", stalled);
  else if (missing) showState("Partitions are missing", "warn", missing);
  else showState("Live", "ok");
  const [rows] = parse(html);
  if (rows && reading()) {
    held = true; // the cursor stays, so these come again
    return tend();
  }
  cursor = now;
  if (!rows) return;
  rows.setAttribute("data-older", older);
  list.firstElementChild?.after(rows);
  for (const row of rows.children) row.classList.add("flash");
  part("read").textContent = skipped ? "More arrived than fit on a page; the rest are on the older pages" : "";
  trim(skipped ? 0 : MOST_ROWS);
  showCount();
}

/**
 * Drops rows from the bottom, in the groups in which they came, since each group knows what follows it.
 * @param {number} most
 */
function trim(most) {
  const groups = [...list.querySelectorAll("tbody")];
  if (count() <= most) return;
  while (groups.length > 1 && count() > most) groups.pop()?.remove();
  leadOn(groups.at(-1)?.dataset.older ?? "");
}

/** Keeps the tail open for as long as it is wanted. */
function tend() {
  if (tailFrom === Infinity) return;
  held &&= reading();
  part("show-news").hidden = !held;
  if (paused) showState("Paused", "neutral");
  if (paused || held || document.hidden) return hangUp();
  if (source || performance.now() < tailFrom) return;
  listen(withParameter(String(root.dataset.tail), "cursor", cursor), onNews, () => {
    tailFrom = performance.now() + 2000 + Math.random() * 3000;
    showState("Connecting", "neutral");
  });
}

root.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  if (target.closest("[data-stop]")) endSearch(false);
  else if (target.closest("[data-pause]")) part("pause").textContent = (paused = !paused) ? "Resume" : "Pause";
  else if (target.closest("[data-show-news]")) getSelection()?.removeAllRanges();
  else if (target.closest("td") && !target.closest("a") && getSelection()?.type !== "Range") target.closest("tr")?.querySelector("a")?.click();
  tend();
});
document.getElementById("log-search")?.addEventListener("change", ({ target }) => target instanceof HTMLSelectElement && target.form?.requestSubmit());
setInterval(tend, 250);
listen(String(root.dataset.search), onFound, () => (showError("The connection to the console was lost."), endSearch(false)));
