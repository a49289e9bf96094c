// What happened in each round, the latest first.

/** @import { Content } from "./dom.js" */
/** @import { Detail, FlowRound, Review, Round } from "./types.js" */
import { h } from "./dom.js";
import { showFinding } from "./findings.js";
import { words } from "./format.js";
import { button, panel, prose, when } from "./widgets.js";

/** @type {Record<string, [string, string]>} */
const VERDICTS = { approved: ["approved", "good"], blocking: ["asked for changes", "bad"] };

/** @param {string} tone @param {Content} headline @param {string | null} [text] @param {Content} [more] */
function step(tone, headline, text, more) {
  return h("li", { "data-tone": tone }, h("div", {}, headline), text && prose(text.replaceAll("\n\n", "\n")), more);
}

/** @param {Review} review */
function reviewStep({ reviewer, state, summary, raised, resolved, upheld }) {
  const [verdict, tone] = VERDICTS[state] ?? ["did not finish", "warn"];
  const items = Object.entries({ raised, resolved, upheld })
    .filter(([, ids]) => ids.length > 0)
    .map(([verb, ids]) =>
      h(
        "div.items",
        {},
        verb,
        [...new Set(ids)].map((id) => button(id, () => showFinding(id), "quiet")),
      ),
    );
  return step(tone, [h("strong", {}, reviewer), ` ${verdict}`], summary, items);
}

/** @param {Round} round @returns {Content} */
function ledgerSteps({ fix, tests_passed, reviews, failures }) {
  return [
    fix && step("busy", [h("strong", {}, fix.coder), " answered"], fix.summary),
    tests_passed !== null && step(tests_passed ? "good" : "bad", `The tests ${tests_passed ? "passed" : "failed"}`),
    reviews.map(reviewStep),
    failures.map(({ agent, cause, message }) =>
      step("bad", [h("strong", {}, agent), ` failed: ${words(cause)}`], message),
    ),
  ];
}

/** @typedef {{number: number, ledger?: Round, flow?: FlowRound}} Entry */

/** @param {Entry} entry */
function roundView({ number, ledger, flow }) {
  const note = flow?.readyNote === ledger?.fix?.summary ? null : flow?.readyNote;
  const commit = ledger?.head_sha ?? flow?.snapshot;
  return [
    h(
      "h3",
      {},
      !ledger && flow?.error ? "Unfinished round" : `Round ${number}`,
      commit && h("code", {}, commit.slice(0, 7)),
      flow && when(flow.startedAt),
    ),
    h(
      "ol.steps",
      {},
      flow && step("calm", flow.triggeredBy === "marker" ? "The implementer was ready" : "You started it", note),
      flow?.reviewerPane && step("calm", ["The review is in tmux, at ", h("code", {}, flow.reviewerPane.windowName)]),
      ledger && ledgerSteps(ledger),
      flow?.error && step("bad", "The round stopped", flow.error),
      flow?.relayedAt && step("calm", ["Sent to the implementer ", when(flow.relayedAt)]),
      ledger?.decisions.map((decision) => step("warn", decision)),
    ),
  ];
}

/** @param {Detail} run */
export function timeline(run) {
  /** @type {Entry[]} */
  const entries = (run.result?.rounds ?? []).map((ledger) => ({ number: ledger.round_number, ledger }));
  // Rulings and cancelled reviews put a flow's numbers out of step with the ledger's, so the snapshot pairs them.
  let end = entries.length;
  for (const flow of run.flow?.rounds.toReversed() ?? []) {
    const alike = entries.slice(0, end).filter(({ ledger }) => ledger?.head_sha === flow.snapshot);
    const entry = alike.find(({ number }) => number === flow.n) ?? alike.at(-1);
    if (entry) [entry.flow, end] = [flow, entries.indexOf(entry)];
    else entries.splice(end, 0, { number: (entries[end - 1]?.number ?? 0) + 1, flow });
  }
  const rounds = entries.map((entry, key) => h("div.round", { key }, roundView(entry)));
  return panel("Timeline", rounds.length ? rounds.reverse() : h("p.muted", {}, "No round has begun."));
}
