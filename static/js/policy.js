// The policy form: presets fill in its fields, and edited fields are marked.

const form = /** @type {HTMLFormElement} */ (document.querySelector("form.policy"));

function markEdits() {
  const values = new FormData(form);
  for (const field of form.querySelectorAll("[name^='set.']")) {
    const name = field.getAttribute("name") ?? "";
    const edited = values.get(name) !== (values.get(name.replace("set.", "was.")) ?? "");
    field.closest(".config")?.classList.toggle("edited", edited);
  }
}

form.addEventListener("input", markEdits);
form.addEventListener("reset", () => setTimeout(markEdits)); // the event comes before the reset
form.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement) || !target.dataset.preset) return;
  for (const [name, value] of Object.entries(JSON.parse(target.dataset.preset))) {
    /** @type {HTMLInputElement} */ (form.elements.namedItem(`set.${name}`)).value = value;
  }
  markEdits();
});

export {};
