// What a run's state is called, and its colour.

/** @import { Run } from "./types.js" */
import { withoutCommands, words } from "./format.js";

/** @typedef {[label: string, tone: "good" | "bad" | "warn" | "busy" | "calm"]} Status */

/** @type {Record<string, Status>} */
const PHASES = {
  waiting_ready: ["Implementing", "busy"],
  spawn_pending: ["Ready to review", "warn"],
  spawning: ["Starting review", "busy"],
  reviewing: ["Reviewing", "busy"],
  relay_pending: ["Ready to relay", "warn"],
  relaying: ["Relaying", "busy"],
  fixing: ["Fixing", "busy"],
  needs_decision: ["Needs a decision", "warn"],
  paused: ["Paused", "warn"],
  approved: ["Approved", "good"],
  done_comment: ["Approved, with notes", "good"],
  closed: ["Closed", "calm"],
};

/** @type {Record<string, Status>} By stop reason. */
const ENDINGS = {
  approved: ["Approved", "good"],
  merged: ["Merged", "good"],
  done: ["Done", "good"],
  review_only: ["Changes needed", "bad"],
  gate_failed: ["Tests failed", "bad"],
  unavailable: ["Could not finish", "bad"],
  budget: ["Budget spent", "warn"],
  dispute: ["Disputed", "warn"],
  confirmation: ["To confirm", "warn"],
  changes_requested: ["Changes requested", "warn"],
  clarification: ["Has a question", "warn"],
  host: ["Waiting for the host", "warn"],
  pending: ["Waiting for the host", "warn"],
  ci_pending: ["CI pending", "calm"],
  ci_stalled: ["CI stalled", "warn"],
  interrupted: ["Stopped", "warn"],
};

/** @type {Record<string, string>} */
export const KINDS = {
  review: "Review",
  plan: "Task",
  code: "Task",
  pull: "Pull request",
  issue: "Issue",
  flow: "Flow",
  discussion: "Discussion",
};

/** @param {Run} run */
function isApproved({ stop_reason }) {
  return ["approved", "confirmation", "done"].includes(stop_reason ?? "");
}

/** @param {Run} run */
function awaitsCode({ kind, handed_on }) {
  return kind === "plan" && handed_on;
}

/** @param {Run} run */
export function isUntold({ flow }) {
  return flow?.kickoff === "skipped" && flow.state === "waiting_ready";
}

/** @param {Run} run */
export function isOutOfQuota({ flow, running, stop_reason }) {
  return flow ? flow.stopReason === "quota" : !running && stop_reason === "quota";
}

/** @param {Run} run */
export function isActive({ flow, running, resumes_by_itself }) {
  return (
    running || resumes_by_itself || (flow !== null && !["approved", "done_comment", "closed"].includes(flow.state))
  );
}

/** @param {Run} run @returns {Status} */
export function statusOf(run) {
  if (isOutOfQuota(run)) return ["Out of quota", "warn"];
  if (["implementer_asks", "reviewer_asks"].includes(run.flow?.stopReason ?? "")) return ["Asks you", "warn"];
  if (isUntold(run)) return ["Not yet told", "warn"];
  if (run.flow) return PHASES[run.flow.state] ?? [words(run.flow.state), "calm"];
  if (run.running) return ["Running", "busy"];
  if (run.gone && run.stop_reason !== "merged") return [run.url ? "Closed" : "Branch deleted", "calm"];
  if (run.stale && isApproved(run)) return ["Approval is stale", "warn"];
  if (awaitsCode(run)) return ["Ready to code", "warn"];
  if (run.kind === "discussion" && run.stop_reason === "done" && run.needs_you) return ["Undecided", "warn"];
  if (!run.stop_reason && run.state !== "pending") return ["Not running", "warn"];
  const ending = run.stop_reason ?? "pending";
  return ENDINGS[ending] ?? [words(ending), run.needs_you ? "warn" : "calm"];
}

/** @param {Run} run */
export function resetTime(run) {
  return run.flow ? run.flow.resumeAt : run.resume_at;
}

/** @type {Record<string, string>} */
const SENTENCES = {
  waiting_ready: "A review starts when the implementer ends a turn with `REVIEW_READY:`.",
  spawn_pending: "The work is ready. The review starts when you say so.",
  spawning: "The working tree is being set before the reviewer.",
  reviewing: "The reviewer is reading the working tree.",
  relay_pending: "The review is in. It goes to the implementer when you say so.",
  relaying: "The review is on its way to the implementer.",
  fixing: "The implementer has the findings. Its next `REVIEW_READY:` starts another round.",
  paused: "Nothing new starts until you resume.",
  closed: "The flow is closed.",
};

/** Where it stands, in a sentence. @param {Run} run */
export function sentenceOf(run) {
  const { flow } = run;
  const message = withoutCommands(run.message ?? "");
  if (flow?.stateDetail) return withoutCommands(flow.stateDetail);
  if (isUntold(run))
    return "The implementer has no live tmux pane, so tell it yourself to end its turn with `REVIEW_READY:`.";
  if (flow) return SENTENCES[flow.state] ?? message;
  if (run.running || run.gone) return message;
  if (run.switched_away && run.needs_you)
    return `${message} Its checkout is now on another branch. Switch back to go on.`;
  if (run.stale && run.kind === "plan") return "The plan's file has been edited, and nobody has reviewed that.";
  if (run.stale) return `The branch has moved since this run saw it, and nobody has reviewed that. Before: ${message}`;
  if (awaitsCode(run)) return "The plan is confirmed, and its code is yet to be written.";
  if (isOutOfQuota(run)) return "An agent is out of quota.";
  if (!run.stop_reason && run.state !== "pending")
    return `The run is unfinished, and nothing is working on it. ${message}`;
  return run.stop_reason === "interrupted" ? "The run was stopped. Nothing is lost." : message;
}

/** @param {Run} run */
export function roundOf({ flow, round_number }) {
  const round = flow ? flow.rounds.length : round_number;
  return round ? `Round ${round}${flow?.roundLimit ? ` of ${flow.roundLimit}` : ""}` : "";
}
