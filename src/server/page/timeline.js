// What happened in each round, the latest first.

/** @import { Changes } from "./changes.js" */
/** @import { Content } from "./dom.js" */
/** @import { Detail, FlowRound, Review, Round } from "./types.js" */
import { h } from "./dom.js";
import { showFinding } from "./findings.js";
import { spending, withoutCommands, words } from "./format.js";
import { button, panel, prose, when } from "./widgets.js";

/** @type {Record<string, [string, string]>} */
const VERDICTS = { approved: ["approved", "good"], blocking: ["asked for changes", "bad"] };

/** @param {string} tone @param {Content} headline @param {string | null} [text] @param {Content} [more] */
function step(tone, headline, text, more) {
  return h("li", { "data-tone": tone }, h("div", {}, headline), text && prose(text.replaceAll("\n\n", "\n")), more);
}

/** @param {Review} review @param {boolean} hasLinks Whether its findings are on the screen. */
function reviewStep({ reviewer, state, summary, raised, resolved, upheld }, hasLinks) {
  const [verdict, tone] = VERDICTS[state] ?? ["did not finish", "warn"];
  /** @param {string} id */
  const link = (id) => (hasLinks ? button(id, () => showFinding(id), "quiet") : ` ${id}`);
  const items = Object.entries({ raised, resolved, upheld })
    .filter(([, ids]) => ids.length > 0)
    .map(([verb, ids]) => h("div.items", {}, verb, [...new Set(ids)].map(link)));
  return step(tone, [h("strong", {}, reviewer), ` ${verdict}`], summary, items);
}

/** @param {Round} round @param {Round | undefined} before */
function fixStep({ fix, head_sha }, before) {
  if (!fix) return null;
  const hasChanged = head_sha !== before?.head_sha;
  if (!fix.answered?.length && !hasChanged) return null;
  const change = before ? " made changes" : " wrote the first version";
  return step("busy", [h("strong", {}, fix.coder), fix.answered?.length ? " answered" : change], fix.summary);
}

/** A seat fails before it is asked again and answers. @param {Round} round @param {boolean} hasLinks @returns {Content} */
function ledgerSteps({ fix, tests_passed, reviews, failures }, hasLinks) {
  const isByReviewer = Map.groupBy(failures, ({ agent }) => agent !== fix?.coder || !reviews.length);
  /** @param {Round["failures"] | undefined} failed */
  const failureSteps = (failed = []) =>
    failed.map(({ agent, cause, message }) =>
      step("bad", [h("strong", {}, agent), ` failed: ${words(cause)}`], message),
    );
  return [
    failureSteps(isByReviewer.get(true)),
    tests_passed !== null && step(tests_passed ? "good" : "bad", `The tests ${tests_passed ? "passed" : "failed"}`),
    reviews.map((review) => reviewStep(review, hasLinks)),
    failureSteps(isByReviewer.get(false)),
  ];
}

/** @typedef {{number: number, ledger?: Round, before?: Round, flow?: FlowRound}} Entry */

/** How a flow's round began, and each time that it was begun again. @param {FlowRound} flow @param {Round} [ledger] */
function flowStarts(flow, ledger) {
  const tries = [...(flow.earlierTries ?? []), flow];
  const summary = flow.isSteered ? flow.implementerNote : flow.readyNote;
  const first = tries[0]?.triggeredBy === "marker" ? "The implementer was ready" : "You started it";
  return [
    step("calm", first, summary === ledger?.fix?.summary && ledger?.fix?.answered ? null : summary),
    flow.earlierTries?.map(({ error, relayedAt }) => [
      error && step("bad", "The round stopped", withoutCommands(error)),
      relayedAt && step("calm", ["Sent to the implementer ", when(relayedAt)]),
      step("calm", "You tried it again"),
    ]),
    flow.isSteered && step("calm", "Your note to the reviewer", flow.readyNote),
  ];
}

/** @param {Detail} run @param {Entry} entry @param {Changes | null} changes */
function roundView(run, { number, ledger, before, flow }, changes) {
  const commit = ledger?.head_sha ?? flow?.snapshot;
  const showDiff = () => {
    changes?.choose(run, number, before ? "previous" : "base");
    document.getElementById("diff")?.scrollIntoView();
  };
  return [
    h(
      "h3",
      {},
      !ledger && flow?.error ? "Unfinished round" : `Round ${number}`,
      commit && h("code", {}, commit.slice(0, 7)),
      ledger && h("span", {}, spending(ledger.usage)),
      ledger &&
        changes &&
        !run.is_plan &&
        button("Diff", showDiff, "quiet", { "aria-label": `Diff of round ${number}` }),
    ),
    h(
      "ol.steps",
      {},
      flow && flowStarts(flow, ledger),
      ledger && (!flow || ledger.fix?.answered) && fixStep(ledger, before),
      flow?.reviewerPane && step("calm", ["The review is in tmux, at ", h("code", {}, flow.reviewerPane.windowName)]),
      // The flow has said in its own words why its earlier tries stopped.
      ledger && ledgerSteps(flow?.earlierTries || flow?.error ? { ...ledger, failures: [] } : ledger, changes !== null),
      flow?.error && step("bad", "The round stopped", withoutCommands(flow.error)),
      flow?.relayedAt && step("calm", ["Sent to the implementer ", when(flow.relayedAt)]),
      ledger?.decisions.map((decision) => step("warn", decision)),
    ),
  ];
}

/** @param {Detail} run @param {string} title @param {Changes | null} changes Null if the run is not the one on the screen. */
export function timeline(run, title, changes) {
  const rounds = run.result?.rounds ?? [];
  /** @type {Entry[]} */
  const entries = rounds.map((ledger, index) => ({ number: ledger.round_number, ledger, before: rounds[index - 1] }));
  // Rulings and cancelled reviews put a flow's numbers out of step with the ledger's, so the snapshot pairs them.
  let end = entries.length;
  for (const flow of run.flow?.rounds.toReversed() ?? []) {
    const alike = entries.slice(0, end).filter(({ ledger }) => ledger?.head_sha === flow.snapshot);
    const entry = alike.find(({ number }) => number === flow.n) ?? alike.at(-1);
    if (entry) {
      entry.flow = flow;
      end = entries.indexOf(entry);
    } else {
      // A round that is under way, or that stopped early, comes after all that its earlier tries have left.
      entries.splice(end, 0, { number: flow.n, flow });
    }
  }
  const views = entries.map((entry, key) => h("div.round", { key }, roundView(run, entry, changes)));
  return panel(title, views.length ? views.reverse() : h("p.muted", {}, "No round has begun."));
}
