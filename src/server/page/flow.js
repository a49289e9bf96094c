// A flow's buttons and settings.

/** @import { Content } from "./dom.js" */
/** @import { Flow } from "./types.js" */
import { fetchPresets, request } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { baseName, seat, words } from "./format.js";
import { presetField, REVIEWER_MODES, roleFields, rolesIn, suggestions, valuesOf } from "./roles.js";
import { store } from "./store.js";
import { addressOf, button, facts, panel } from "./widgets.js";

/** @param {Flow} flow @param {string} action @param {object} [values] */
async function act(flow, action, values) {
  await request("PATCH", `flows/${encodeURIComponent(flow.id)}`, { action, ...values });
  store.onChange(flow.run);
}

/** @param {Flow} flow @param {string} action @param {string} verb */
function askNote(flow, action, verb) {
  ask({
    title: `${verb}, with a note`,
    verb,
    draft: `note ${flow.id}`,
    view: (form) => form.text("note", "What should the reviewer look at?", { maxlength: 2000 }),
    submit: (form) => act(flow, action, { note: form.get("note") }),
  });
}

/** @param {Flow} flow */
function askExtension(flow) {
  ask({
    title: "Allow more rounds",
    verb: "Allow",
    values: { rounds: "1" },
    view: (form) => form.number("rounds", "More rounds", 1, 20),
    submit: (form) => act(flow, "extend", { rounds: Number(form.get("rounds")) }),
  });
}

/** @param {Flow} flow */
function askLimit(flow) {
  ask({
    title: "Set the round limit",
    verb: "Save",
    values: { rounds: String(flow.roundLimit) },
    view: (form) => form.number("rounds", "Rounds in all, or 0 for no limit", 0, 50),
    submit: (form) => act(flow, "set-round-limit", { rounds: Number(form.get("rounds")) }),
  });
}

/** @param {Flow} flow */
async function askRoles(flow) {
  const presets = await fetchPresets();
  ask({
    title: "Change the reviewer",
    verb: "Save",
    values: { ...valuesOf(flow.roles), reviewerMode: flow.reviewerMode },
    view: (form) => [
      presetField(form, presets),
      roleFields(form, "reviewer"),
      form.select("reviewerMode", "Reviews run", REVIEWER_MODES),
      suggestions(),
    ],
    submit: (form) =>
      act(flow, "set-roles", { reviewer: rolesIn(form).reviewer, reviewerMode: form.get("reviewerMode") }),
  });
}

/** @param {Flow} flow */
function askToClose(flow) {
  ask({
    title: "Close this flow?",
    verb: "Close the flow",
    view: () =>
      h("p", {}, "A review under way is stopped, and the flow cannot be reopened. Your files and panes stay."),
    submit: () => act(flow, "close"),
  });
}

/** @param {Flow} flow @param {string} action @param {"primary" | ""} look @returns {Content} */
function wayOn(flow, action, look) {
  /** @param {string} label */
  const plain = (label) => button(label, () => act(flow, action), look);
  /** @param {string} label */
  const noted = (label) => [plain(label), button("With a note…", () => askNote(flow, action, label))];
  switch (action) {
    case "advance":
      if (flow.state === "relay_pending") return plain("Send to the implementer");
      return noted(flow.state === "waiting_ready" ? "Review now" : "Start the review");
    case "retry-round":
      return flow.rounds.length > 0 && noted("Retry the round");
    case "extend":
      return button("Allow more rounds…", () => askExtension(flow), look);
    case "cancel-round":
      return button("Cancel the review", () => act(flow, action));
    default:
      return plain(words(action));
  }
}

/** @param {Flow} flow */
function isOpen(flow) {
  return flow.state !== "approved" && flow.state !== "closed";
}

/** @param {Flow} flow @param {Content} decisions @returns {Content} */
export function flowButtons(flow, decisions) {
  const canPause = isOpen(flow) && flow.state !== "paused" && flow.state !== "done_comment";
  // Then the likeliest way on is a ruling, whose buttons are with the finding.
  const needsRuling = flow.state === "needs_decision" && ["dispute", "reversal"].includes(flow.stopReason ?? "");
  return [
    flow.waysOn.map((action, index) => wayOn(flow, action, index || needsRuling ? "" : "primary")),
    decisions,
    canPause && button("Pause", () => act(flow, "pause")),
    isOpen(flow) && button("Close…", () => askToClose(flow), "quiet"),
  ];
}

/** @param {Flow} flow */
export function flowPanel(flow) {
  const runs = [...store.runs.values()];
  const parent = runs.find((run) => run.flow?.implementerPath === flow.src);
  const children = runs.filter((run) => run.flow?.src === flow.implementerPath);
  const otherMode = flow.mode === "auto" ? "manual" : "auto";
  /** @param {string} value @param {string} label @param {() => unknown} change */
  const setting = (value, label, change) =>
    h("span.line", {}, value, isOpen(flow) && button("Change", change, "quiet", { "aria-label": label, title: label }));
  /** @param {string} path */
  const transcript = (path) => h("span.path", { title: path }, baseName(path));
  return panel(
    "Flow",
    facts([
      ["Implementer", seat(flow.implementer)],
      ["Reviewer", setting(seat(flow.roles.reviewer), "Change the reviewer", () => askRoles(flow))],
      ["Reviews run", flow.reviewerMode === "pane" ? "In a tmux pane" : "Headless"],
      [
        "Mode",
        setting(words(flow.mode), `Change to ${otherMode} mode`, () => act(flow, "set-mode", { mode: otherMode })),
      ],
      ["Round limit", setting(String(flow.roundLimit || "None"), "Change the round limit", () => askLimit(flow))],
      ["Base", h("code", {}, flow.baseRef.slice(0, 7))],
      ["Transcript", transcript(flow.implementerPath)],
      ["Started by", flow.src && (parent ? h("a", { href: addressOf(parent) }, parent.target) : transcript(flow.src))],
      ["Started", children.length > 0 && children.map((run) => h("a.path", { href: addressOf(run) }, run.target))],
    ]),
  );
}
