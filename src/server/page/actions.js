// Continuing, stopping and archiving a run.

/** @import { Content } from "./dom.js" */
/** @import { Detail } from "./types.js" */
import { request, runPath } from "./api.js";
import { h } from "./dom.js";
import { withoutCommands } from "./format.js";
import { store } from "./store.js";
import { button, notify } from "./widgets.js";

/** @param {Pick<Detail, "name">} run @param {string} action */
export async function act(run, action) {
  try {
    /** @type {{result?: {detached?: boolean, message?: string}}} */
    const { result } = await request("POST", `${runPath(run.name)}/${action}`, {});
    // A run that ends before it has begun a task may leave the page as it was.
    if (result?.message && !result.detached) notify(withoutCommands(result.message));
  } finally {
    store.onChange(run.name);
  }
}

/** @param {Detail} run @param {string} action @param {string} label @param {"" | "primary" | "quiet"} [look] */
function offer(run, action, label, look) {
  return run.actions.includes(action) && button(label, () => act(run, action), look);
}

/** @param {Detail} run @returns {Content} */
export function waysOn(run) {
  return [
    offer(run, "continue", "Continue", "primary"),
    offer(run, "fix", "Have the findings fixed", run.actions.includes("continue") ? "" : "primary"),
    offer(run, "raise-budget", "Continue with twice the budget", "primary"),
    offer(run, "stop", "Stop"),
  ];
}

/** @param {Detail} run @returns {Content} */
export function archiving(run) {
  return [offer(run, "archive", "Archive", "quiet"), offer(run, "unarchive", "Take out of the archive", "quiet")];
}

/** @param {Detail} run @returns {Content} */
export function waitingRulings(run) {
  if (!run.waiting_rulings.length) return null;
  const text = `Not yet posted: ${run.waiting_rulings.join("; ")}. The next run will post it.`;
  return h("div.callout.line", { "data-tone": "warn" }, h("span", {}, text), offer(run, "withdraw", "Withdraw"));
}
