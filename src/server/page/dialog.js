// Forms in a modal dialog. They are outside the live view, so no update touches what is being typed.

/** @import { Content, Props } from "./dom.js" */
import { explain } from "./api.js";
import { h, rememberFocus, render } from "./dom.js";
import { button, prose } from "./widgets.js";

/** @type {Map<string, Map<string, string>>} */
const drafts = new Map();

export class Form {
  /** @param {Map<string, string>} values @param {() => void} redraw */
  constructor(values, redraw) {
    this.values = values;
    this.redraw = redraw;
  }

  /** @param {string} name */
  get(name) {
    return (this.values.get(name) ?? "").trim();
  }

  /** @param {Record<string, string>} values */
  set(values) {
    for (const [name, value] of Object.entries(values)) this.values.set(name, value);
  }

  /** @param {string} name @param {() => void} [then] @returns {Props} */
  bind(name, then) {
    /** @param {Event} event */
    const oninput = (event) => {
      const { type, checked, value } = /** @type {HTMLInputElement} */ (event.target);
      this.values.set(name, type === "checkbox" && !checked ? "" : value);
      then?.();
      this.redraw();
    };
    return { name, value: this.values.get(name) ?? "", oninput };
  }

  /** @param {string} name @param {string} label @param {Props} [props] */
  input(name, label, props = {}) {
    const input = h("input", { autocomplete: "off", spellcheck: "false", ...this.bind(name), ...props });
    return h("label.field", { key: name }, h("span", {}, label), input);
  }

  /** @param {string} name @param {string} label @param {number} min @param {number} max */
  number(name, label, min, max) {
    return this.input(name, label, { type: "number", min, max, required: true });
  }

  /** @param {string} name @param {string} label @param {Props} [props] */
  text(name, label, props = {}) {
    const area = h("textarea", { rows: 4, required: true, ...this.bind(name), ...props });
    return h("label.field", { key: name }, h("span", {}, label), area);
  }

  /** @param {string} name @param {string} label @param {[string, string][]} options @param {() => void} [then] */
  select(name, label, options, then) {
    const choices = options.map(([value, text]) => h("option", { key: value, value }, text));
    return h("label.field", { key: name }, h("span", {}, label), h("select", this.bind(name, then), choices));
  }

  /** @param {string} name @param {string} value @param {Content} label @param {Props} [props] @param {() => void} [then] */
  choice(name, value, label, props = {}, then) {
    const input = h("input", {
      type: "radio",
      ...this.bind(name, then),
      value,
      checked: this.get(name) === value,
      ...props,
    });
    return h("label.choice", { key: `${name} ${value}` }, input, label);
  }

  /** @param {string} name @param {string} label */
  checkbox(name, label) {
    return this.choice(name, "on", label, { type: "checkbox" });
  }
}

/**
 * @param {object} options
 * @param {string} options.title
 * @param {string} options.verb On the button that submits.
 * @param {(form: Form) => Content} options.view
 * @param {(form: Form) => Promise<unknown>} options.submit What it throws is shown, and the dialog stays.
 * @param {Record<string, string>} [options.values]
 * @param {string} [options.draft] A name under which the values outlast a stray Escape.
 * @param {boolean} [options.isWide]
 */
export function ask({ title, verb, view, submit, values = {}, draft = "", isWide = false }) {
  // Some dialogs wait for the server first, and can be asked for twice in that time.
  if (document.querySelector("dialog[open]")) return;
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const form = new Form(drafts.get(draft) ?? new Map(Object.entries(values)), draw);
  let failure = "";
  let isBusy = false;
  if (draft) drafts.set(draft, form.values);

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (isBusy) return;
    [isBusy, failure] = [true, ""];
    draw();
    try {
      await submit(form);
      drafts.delete(draft);
      dialog.close();
    } catch (error) {
      failure = explain(error);
      // It was closed in the meantime, and the failure must still be seen.
      if (!dialog.open) document.body.appendChild(dialog).showModal();
    }
    isBusy = false;
    draw();
  }

  /** @param {Event} event */
  function onkeydown(event) {
    if (event instanceof KeyboardEvent && event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      dialog.querySelector("form")?.requestSubmit();
    }
  }

  function draw() {
    const footer = h(
      "footer",
      {},
      failure && h("div.callout", { role: "alert", "data-tone": "bad" }, prose(failure)),
      button("Cancel", () => dialog.close()),
      h("button", { "data-look": "primary", "aria-disabled": isBusy && "true" }, isBusy ? "Working…" : verb),
    );
    const fields = h("div.fields", {}, view(form));
    render(dialog, h("form", { onsubmit, onkeydown }, h("h2", {}, title), fields, footer));
  }

  dialog.ariaLabel = title;
  dialog.classList.toggle("wide", isWide);
  // The button that opened it is often gone when it closes.
  const restoreFocus = rememberFocus();
  dialog.addEventListener("close", () => {
    dialog.remove();
    if (document.activeElement === document.body) restoreFocus();
  });
  draw();
  dialog.showModal();
}
