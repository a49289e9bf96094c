// The buttons and dialogs of `agent-loop decide`.

/** @import { Form } from "./dialog.js" */
/** @import { Content } from "./dom.js" */
/** @import { Detail, Item, Result } from "./types.js" */
import { act } from "./actions.js";
import { explain, request, runPath } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { count, distinctReports, words } from "./format.js";
import { store } from "./store.js";
import { button, inline, notify, prose } from "./widgets.js";

/**
 * @typedef {object} Decision
 * @property {string} verb
 * @property {(form: Form) => Content} view
 * @property {(form: Form) => object} body
 * @property {Record<string, string>} [values]
 * @property {boolean} [isUrgent] The run waits for just this.
 * @property {string | null} [onward] How to offer going on afterwards. Null if the decision ends the run.
 */

/** @param {Form} form */
function reasonIn(form) {
  return form.get("reason") ? { reason: form.get("reason") } : {};
}

/** Goes on with the run, if the ruling has left it anything to do. @param {Detail} run */
async function goOn(run) {
  /** @type {Detail} */
  const now = await request("GET", runPath(run.name));
  if (now.actions.includes("continue")) await act(now, "continue");
}

/** @param {Detail} run @param {Decision} decision @param {string} [item] */
function decisionButton(run, { verb, view, body, values, isUrgent, onward }, item) {
  const title = item ? `${verb} ${item}` : verb;
  // A flow goes on by itself, and a run that only reviews has nothing to go on with.
  const mayGoOn = onward !== null && !run.flow && run.stop_reason !== "review_only";
  /** @param {Form} form */
  const submit = async (form) => {
    await request("POST", `${runPath(run.name)}/decide`, body(form));
    notify("The decision is recorded.");
    store.onChange(run.name);
    // The decision stands whatever comes of this, so a failure must not keep its dialog open.
    if (mayGoOn && form.get("onward")) goOn(run).catch((error) => notify(explain(error), true));
  };
  const open = () =>
    ask({
      title,
      verb,
      view: (form) => [view(form), mayGoOn && form.checkbox("onward", onward ?? "Continue the run at once")],
      values: { ...values, onward: "on" },
      submit,
      draft: `${run.name} ${title}`,
    });
  return button(`${verb}…`, open, isUrgent ? "primary" : "", { "aria-label": title });
}

/** What a confirmation takes along that is not in order. @param {Result} result @returns {Content} */
function reservations({ blocking_items: open, tests }) {
  const items = open.map((item) => h("li", {}, `${words(item.severity)}: `, inline(item.title)));
  return [
    open.length === 0
      ? h("p", {}, "No finding is open.")
      : h(
          "div.callout",
          { "data-tone": "warn" },
          `It also accepts ${count(open.length, "open finding")}:`,
          h("ul", {}, items),
        ),
    tests && !tests.passed && h("p.callout", { "data-tone": "bad" }, "The tests do not pass."),
  ];
}

/** It is bound to what is on the screen: the server refuses it if the work has changed since. @param {Detail} run @param {"plan" | "result"} what @returns {Decision} */
function confirmation(run, what) {
  const { result } = run;
  const isPlan = what === "plan";
  const files = result?.changed_files ?? [];
  const subject = isPlan
    ? `the plan as it is shown here, after ${count(run.round_number, "round")} of review`
    : `commit ${result?.head_sha.slice(0, 7)}, which changes ${count(files.length, "file")}`;
  return {
    verb: `Confirm the ${what}`,
    isUrgent: true,
    onward: isPlan ? "Have it coded at once" : null,
    view: (form) => [
      h("p", {}, h("strong", {}, run.title)),
      h("p", {}, `This accepts ${subject}.`),
      result && reservations(result),
      !isPlan && form.checkbox("changed", "Accept it even if the checkout has edits that nobody has reviewed"),
      form.get("changed") && form.text("reason", "Reason"),
    ],
    body: (form) => ({
      [isPlan ? "confirm_plan" : "confirm_final"]: true,
      shown_head: result?.head_sha,
      shown: result?.blocking_items.map((item) => item.item_id),
      ...(form.get("changed") && { accept_changed_inputs: true, ...reasonIn(form) }),
    }),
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
    confirm_plan: confirmation(run, "plan"),
    confirm_final: confirmation(run, "result"),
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
