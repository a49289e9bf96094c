// The dialog that edits the presets.

/** @import { Form } from "./dialog.js" */
import { fetchPresets, request } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { PLAIN_ROLES, roleFields, rolesIn, suggestions, valuesOf } from "./roles.js";
import { button, notify } from "./widgets.js";

export async function editPresets() {
  const stored = await fetchPresets();
  let prefixes = stored.map((_, index) => `${index}.`);
  let made = stored.length;

  /** @param {Form} form */
  function add(form) {
    const prefix = `${made++}.`;
    prefixes.push(prefix);
    form.set(valuesOf(PLAIN_ROLES, prefix));
    form.redraw();
    document.getElementsByName(`${prefix}name`)[0]?.focus();
  }

  /** @param {Form} form @param {string} prefix */
  function preset(form, prefix) {
    const remove = () => {
      prefixes = prefixes.filter((other) => other !== prefix);
      form.redraw();
    };
    return h(
      "div.preset",
      { key: prefix },
      h(
        "div.line",
        {},
        form.input(`${prefix}name`, "Name", { required: true }),
        button("Remove", remove, "quiet", { "aria-label": `Remove ${form.get(`${prefix}name`)}` }),
      ),
      roleFields(form, "implementer", prefix),
      roleFields(form, "reviewer", prefix),
    );
  }

  ask({
    title: "Presets",
    verb: "Save",
    isWide: true,
    values: Object.assign(
      {},
      ...stored.map((it, index) => ({ [`${index}.name`]: it.name, ...valuesOf(it, `${index}.`) })),
    ),
    view: (form) => [
      h("p.muted", {}, "A preset names an implementer and a reviewer. Flows that have started keep their own."),
      h(
        "div.presets",
        {},
        prefixes.map((prefix) => preset(form, prefix)),
      ),
      h(
        "div",
        {},
        button("Add a preset", () => add(form)),
      ),
      suggestions(),
    ],
    submit: async (form) => {
      const presets = prefixes.map((prefix) => ({ name: form.get(`${prefix}name`), ...rolesIn(form, prefix) }));
      await request("PUT", "presets", { presets, basedOn: stored });
      notify("The presets are saved.");
    },
  });
}
