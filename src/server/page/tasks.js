// A task has a run for each stage: its plan and its code, or its issue and its pull request. The page shows it once.

/** @import { Run } from "./types.js" */
import { store } from "./store.js";

/** The stage that the task has reached. @param {Run[]} stages Never empty. */
function leadOf(stages) {
  /** @param {Run} run */
  const rank = (run) => (run.handed_on ? 0 : Date.parse(run.updated_at));
  return stages.reduce((lead, run) => (rank(run) > rank(lead) ? run : lead));
}

/** The stage that the task has reached, with what all its stages have cost. @param {Run[]} stages @returns {Run} */
function summed(stages) {
  const lead = leadOf(stages);
  if (stages.length === 1) return lead;
  /** @param {(run: Run) => number | null} figure */
  const sum = (figure) => stages.reduce((total, run) => total + (figure(run) ?? 0), 0);
  const isPriced = stages.some((run) => run.cost_usd !== null);
  return {
    ...lead,
    total_tokens: sum((run) => run.total_tokens),
    cost_usd: isPriced ? sum((run) => run.cost_usd) : null,
    unpriced_calls: isPriced ? sum((run) => (run.cost_usd === null ? run.call_count : run.unpriced_calls)) : null,
  };
}

/** One run for each task. */
export function tasks() {
  return [...Map.groupBy(store.runs.values(), (run) => run.task_key).values()].map(summed);
}

/** @param {string} name Of any stage. */
export function stagesOf(name) {
  const key = store.runs.get(name)?.task_key;
  return [...store.runs.values()].filter((run) => run.task_key === key);
}

/** @param {string} name Of any stage. */
export function taskOf(name) {
  const stages = stagesOf(name);
  return stages.length ? summed(stages) : null;
}
