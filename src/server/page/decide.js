// The buttons and dialogs of `agent-loop decide`.

/** @import { Form } from "./dialog.js" */
/** @import { Content } from "./dom.js" */
/** @import { Detail, Item } from "./types.js" */
import { request, runPath } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { distinctReports } from "./format.js";
import { store } from "./store.js";
import { button, notify, prose } from "./widgets.js";

/**
 * @typedef {object} Decision
 * @property {string} verb
 * @property {(form: Form) => Content} view
 * @property {(form: Form) => object} body
 * @property {Record<string, string>} [values]
 * @property {boolean} [isUrgent] The run waits for just this.
 */

/** @param {Form} form */
function reasonIn(form) {
  return form.get("reason") ? { reason: form.get("reason") } : {};
}

/** @param {Detail} run @param {Decision} decision @param {string} [item] */
function decisionButton(run, { verb, view, body, values, isUrgent }, item) {
  const title = item ? `${verb} ${item}` : verb;
  /** @param {Form} form */
  const submit = async (form) => {
    await request("POST", `${runPath(run.name)}/decide`, body(form));
    notify(run.flow ? "The decision is recorded." : "The decision is recorded. Run the next command to go on.");
    store.onChange(run.name);
  };
  const open = () => ask({ title, verb, view, values, submit, draft: `${run.name} ${title}` });
  return button(`${verb}…`, open, isUrgent ? "primary" : "", { "aria-label": title });
}

/** @param {string} key @param {string} what @returns {Decision} */
function confirmation(key, what) {
  return {
    verb: `Confirm the ${what}`,
    isUrgent: true,
    view: (form) => [
      h("p", {}, `This accepts the ${what} as it was reviewed.`),
      form.checkbox("changed", "Accept it even if it has changed since its review"),
      form.get("changed") && form.text("reason", "Reason"),
    ],
    body: (form) => ({ [key]: true, ...(form.get("changed") && { accept_changed_inputs: true, ...reasonIn(form) }) }),
  };
}

/** Those on the run as a whole. @param {Detail} run @returns {Content} */
export function runDecisions(run) {
  /** @type {Record<string, Decision>} */
  const decisions = {
    answer: {
      verb: "Answer",
      isUrgent: true,
      view: (form) => [prose(run.result?.question ?? ""), form.text("answer", "Your answer")],
      body: (form) => ({ answer: form.get("answer") }),
    },
    confirm_plan: confirmation("confirm_plan", "plan"),
    confirm_final: confirmation("confirm_final", "result"),
    extend: {
      verb: "Allow more rounds",
      values: { rounds: "1" },
      view: (form) => form.number("rounds", "More rounds", 1, 20),
      body: (form) => ({ extend: Number(form.get("rounds")) }),
    },
    skip_damaged: {
      verb: "Skip the damage",
      isUrgent: true,
      view: () => h("p", {}, "The run goes on without the damaged records, and the head is reviewed afresh."),
      body: () => ({ skip_damaged: true }),
    },
    revise: {
      verb: "Ask for a change",
      view: (form) => form.text("note", "What should change?"),
      body: (form) => ({ revise: form.get("note") }),
    },
  };
  // A flow has its own `extend`, which also raises its limit.
  return Object.entries(decisions)
    .filter(([name]) => run.decisions.includes(name) && !(run.flow && name === "extend"))
    .map(([, decision]) => decisionButton(run, decision));
}

/** Those on one open item. @param {Detail} run @param {Item} item */
export function itemDecisions(run, item) {
  const { item_id } = item;
  const titles = new Set(distinctReports(item).map(({ title }) => title));
  const subject = [...titles].map((title) => h("p", {}, h("strong", {}, title)));
  const shown = item.findings?.map(({ finding_id }) => finding_id) ?? [item_id];
  /** @type {Record<string, Decision>} */
  const decisions = {
    dismiss: {
      verb: "Dismiss",
      view: (form) => [subject, form.text("reason", "Why is it not a problem? The agents will read this.")],
      body: (form) => ({ dismiss: [item_id], shown, reason: form.get("reason") }),
    },
    uphold: {
      verb: "Uphold",
      view: (form) => [
        subject,
        h("p.muted", {}, "The coder must fix it, with no further dispute."),
        form.text("reason", "Reason, if you have one", { required: false }),
      ],
      body: (form) => ({ uphold: [item_id], ...reasonIn(form) }),
    },
  };
  return Object.entries(decisions)
    .filter(([name]) => run.decisions.includes(name) && !(name === "dismiss" && item.needs_proof))
    .map(([, decision]) => decisionButton(run, decision, item_id));
}
