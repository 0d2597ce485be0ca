// The upload form. It sends the file itself as the body, as the API takes it,
// and again whenever a CSV column is given another type.

const form = /** @type {HTMLFormElement} */ (document.getElementById("upload"));
const picker = /** @type {HTMLInputElement} */ (document.getElementById("file"));
const text = /** @type {HTMLTextAreaElement} */ (document.getElementById("text"));
const result = /** @type {HTMLElement} */ (document.getElementById("result"));
const sending = /** @type {HTMLElement} */ (document.getElementById("sending"));
const progress = /** @type {HTMLProgressElement} */ (sending.querySelector("progress"));

/** @type {Map<string, string>} the types that were chosen, by column */
const types = new Map();
/** @type {XMLHttpRequest | undefined} */
let request;
let pastedName = "Pasted text";

/** @param {string} message */
function refuse(message) {
  result.replaceChildren(Object.assign(document.createElement("p"), { className: "notice danger form-error", textContent: message }));
}

/** What was shown or chosen for one file says nothing of the next. */
function forget() {
  request?.abort();
  types.clear();
  result.replaceChildren();
}

function send() {
  const file = picker.files?.[0] ?? new File([text.value], pastedName);
  if (file.size === 0) return refuse("Choose a file that holds records, or paste some.");
  if (file.size > Number(form.dataset.limit)) return refuse("The file is too large. Split it.");
  const query = new URLSearchParams({ name: file.name, types: [...types].map((pair) => pair.join(":")).join(",") });
  new FormData(form).forEach((value, name) => query.set(name, String(value)));

  request?.abort();
  const xhr = (request = new XMLHttpRequest());
  xhr.open("POST", `${form.action}?${query}`);
  xhr.setRequestHeader("HX-Request", "true");
  xhr.upload.onprogress = ({ loaded, total }) => Object.assign(progress, { max: total, value: loaded });
  xhr.upload.onload = () => progress.removeAttribute("value");
  xhr.onloadend = () => (sending.hidden = true);
  xhr.onerror = () => refuse("The file could not be sent. If it has changed on disk, choose it again.");
  xhr.onload = () => show(xhr);
  sending.hidden = false;
  xhr.send(file);
}

/** @param {XMLHttpRequest} xhr */
function show(xhr) {
  const next = xhr.getResponseHeader("HX-Redirect");
  const type = xhr.getResponseHeader("Content-Type") ?? "";
  if (next) return location.assign(next);
  if (type === "application/problem+json") return refuse(JSON.parse(xhr.responseText).detail);
  if (xhr.status !== 200 && xhr.status !== 422) return refuse(`The server answered ${xhr.status}.`);
  const focused = document.activeElement?.id ?? "";
  result.innerHTML = xhr.responseText;
  document.getElementById(focused)?.focus({ preventScroll: true });
  result.scrollIntoView({ block: "nearest" });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});

form.addEventListener("change", ({ target }) => {
  if (target === text) return;
  if (target === picker) {
    text.value = "";
    return forget();
  }
  if (target instanceof HTMLSelectElement && target.dataset.column) types.set(target.dataset.column, target.value);
  else if (target instanceof Element && target.matches("[name=format], [name=separator]") && result.hasChildNodes()) {
    forget();
    return send();
  }
  if (result.hasChildNodes()) send();
});

text.addEventListener("input", () => {
  picker.value = "";
  forget();
});

form.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  if (target.id === "cancel") request?.abort();
  if (target.dataset.sample) {
    text.value = target.dataset.sample;
    pastedName = target.textContent ?? pastedName;
    text.dispatchEvent(new Event("input"));
  }
});

// The whole page takes a drop, since a browser would open a file that misses the zone.
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    const dragged = /** @type {DragEvent} */ (event).dataTransfer;
    if (!dragged?.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("dragging", name === "dragover");
    if (name !== "drop") return;
    if (dragged.files.length !== 1) return refuse("Drop one file at a time.");
    picker.files = dragged.files;
    picker.dispatchEvent(new Event("change", { bubbles: true }));
  });
}
