// What every page does: dialogs, menus, copy buttons, and errors from htmx.

/**
 * Shows a short message in the corner.
 * @param {string} text
 * @param {"ok" | "danger"} [tone]
 */
export function toast(text, tone = "ok") {
  const notice = Object.assign(document.createElement("p"), { className: `notice ${tone}`, textContent: text });
  document.querySelector(".toasts")?.append(notice);
  setTimeout(() => notice.remove(), tone === "ok" ? 3000 : 10000);
}

let touched = false; // a finger leaves :hover behind
document.addEventListener("pointerover", (event) => (touched = event.pointerType === "touch"));

/**
 * Whether the reader is pointing at, selecting or working in an element.
 * @param {Element} element
 */
export function inUse(element) {
  const selection = getSelection();
  const pointing = element.matches(":hover") && !touched;
  return pointing || !!element.querySelector(":focus-visible") || (selection?.type === "Range" && element.contains(selection.anchorNode));
}

/**
 * Shows a failure in the form that caused it, or else in the corner.
 * @param {EventTarget | null} source
 * @param {string} text
 */
function showError(source, text) {
  const form = source instanceof Element && source.closest("form");
  if (!form) return toast(text, "danger");
  const notice = Object.assign(document.createElement("p"), { className: "notice danger form-error", role: "alert", textContent: text });
  form.insertBefore(notice, form.querySelector(":scope > .actions"));
  notice.scrollIntoView({ block: "nearest" });
}

/**
 * @param {HTMLElement} button
 * @param {string} text
 */
async function copy(button, text) {
  if (!navigator.clipboard) return void prompt("Browsers copy only on HTTPS pages. Copy this by hand:", text);
  await navigator.clipboard.writeText(text);
  button.dataset.copied = "";
  setTimeout(() => delete button.dataset.copied, 1500);
  toast("Copied");
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.firstElementChild?.contains(target)) menu.removeAttribute("open");
  }
  const button = target.closest("[data-open], [data-close], [data-copy]");
  if (!(button instanceof HTMLElement)) return;
  const { open, copy: text } = button.dataset;
  if (text !== undefined) copy(button, text);
  else if (open) /** @type {HTMLDialogElement} */ (document.getElementById(open)).showModal();
  else button.closest("dialog")?.close();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.querySelector("details.menu[open]")?.removeAttribute("open");
  const search = document.querySelector("input[type=search]");
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (event.key === "/" && !typing && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  }
});

// Times are written in UTC; pointing at one tells the local time.
document.addEventListener("mouseover", ({ target }) => {
  if (target instanceof HTMLTimeElement) target.title = new Date(target.dateTime).toString();
});

/**
 * @param {string} name
 * @param {(detail: {xhr: XMLHttpRequest, elt: Element, shouldSwap: boolean, isError: boolean}, target: EventTarget | null) => void} listener
 */
function onHtmx(name, listener) {
  document.addEventListener(`htmx:${name}`, (event) => listener(/** @type {CustomEvent} */ (event).detail, event.target));
}

onHtmx("beforeRequest", ({ elt }) => elt.closest("form")?.querySelector(".form-error")?.remove());
document.addEventListener("htmx:beforeRequest", (event) => {
  // A part that refreshes itself holds still while it is in use, and rests in a hidden tab.
  const part = event.target;
  if (part instanceof Element && part.matches("[data-refresh]") && (document.hidden || inUse(part))) event.preventDefault();
});
onHtmx("beforeSwap", (detail) => {
  // A refusal that comes as HTML, such as a form with its mistakes marked, is content.
  const html = detail.xhr.getResponseHeader("Content-Type")?.startsWith("text/html");
  if (html && detail.xhr.status >= 400 && detail.xhr.status < 500) Object.assign(detail, { shouldSwap: true, isError: false });
});
onHtmx("responseError", ({ xhr }, source) => {
  const problem = xhr.getResponseHeader("Content-Type") === "application/problem+json";
  showError(source, problem ? JSON.parse(xhr.responseText).detail : `The server answered ${xhr.status}. Try again.`);
});
onHtmx("sendError", (_, source) => showError(source, "The console cannot be reached."));
onHtmx("load", ({ elt }) => {
  const dialog = elt.matches("dialog[data-show]") ? elt : elt.querySelector("dialog[data-show]");
  if (dialog instanceof HTMLDialogElement && !dialog.open) dialog.showModal();
});
