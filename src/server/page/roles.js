// The fields that say who implements and who reviews.

/** @import { Form } from "./dialog.js" */
/** @import { Preset, Role, Roles } from "./types.js" */
import { h } from "./dom.js";
import { seat } from "./format.js";

/** @type {[string, string][]} */
export const REVIEWER_MODES = [
  ["headless", "Headless"],
  ["pane", "In a tmux pane"],
];

/** @param {Roles} roles @param {string} [prefix] Tells several pairs in one form apart. */
export function valuesOf(roles, prefix = "") {
  /** @type {Record<string, string>} */
  const values = {};
  for (const part of /** @type {const} */ (["implementer", "reviewer"])) {
    for (const key of /** @type {const} */ (["engine", "model", "effort"])) {
      values[`${prefix}${part}.${key}`] = roles[part][key] ?? "";
    }
  }
  return values;
}

/** @param {Form} form @param {string} [prefix] @returns {Roles} */
export function rolesIn(form, prefix = "") {
  /** @param {string} part @returns {Role} */
  const role = (part) => ({
    engine: form.get(`${prefix}${part}.engine`),
    model: form.get(`${prefix}${part}.model`) || null,
    effort: form.get(`${prefix}${part}.effort`) || null,
  });
  return { implementer: role("implementer"), reviewer: role("reviewer") };
}

/** @param {Form} form @param {"implementer" | "reviewer"} part @param {string} [prefix] */
export function roleFields(form, part, prefix = "") {
  const name = `${prefix}${part}`;
  // Any configured agent can review, but only these two have transcripts that a flow can follow.
  const engine =
    part === "reviewer"
      ? form.input(`${name}.engine`, "Reviewer", { list: "engines", required: true })
      : form.select(
          `${name}.engine`,
          "Implementer",
          ["claude", "codex"].map((engine) => [engine, engine]),
        );
  return h(
    "div.columns",
    { key: name, role: "group", "aria-label": `The ${part}` },
    engine,
    form.input(`${name}.model`, "Model", { placeholder: "default" }),
    form.input(`${name}.effort`, "Effort", { placeholder: "default", list: "efforts" }),
  );
}

/** What `roleFields` offers; once in a form. */
export function suggestions() {
  const lists = { engines: ["claude", "codex", "gemini", "agy"], efforts: ["low", "medium", "high", "xhigh"] };
  return Object.entries(lists).map(([id, values]) =>
    h(
      "datalist",
      { id },
      values.map((value) => h("option", { value })),
    ),
  );
}

/** Fills the role fields, and follows them when they are edited. @param {Form} form @param {Preset[]} presets */
export function presetField(form, presets) {
  /** @param {Roles} roles */
  const seats = (roles) => `${seat(roles.implementer)} ${seat(roles.reviewer)}`;
  const matching = presets.filter((preset) => seats(preset) === seats(rolesIn(form))).map(({ name }) => name);
  if (!matching.includes(form.get("preset"))) form.set({ preset: matching[0] ?? "" });
  /** @type {[string, string][]} */
  const options = presets.map(({ name }) => [name, name]);
  return form.select("preset", "Preset", matching.length ? options : [...options, ["", "Custom"]], () => {
    const preset = presets.find(({ name }) => name === form.get("preset"));
    if (preset) form.set(valuesOf(preset));
  });
}

/** @type {Roles} */
export const PLAIN_ROLES = {
  implementer: { engine: "claude", model: null, effort: null },
  reviewer: { engine: "codex", model: null, effort: null },
};
