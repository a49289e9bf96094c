// How useful each reviewer has been.

/** @import { Content } from "./dom.js" */
/** @import { Score, Stats } from "./types.js" */
import { explain, request } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { amount, cost, count, words } from "./format.js";
import { store } from "./store.js";
import { empty, prose } from "./widgets.js";

const COLUMNS = ["Reviewer", "Share fixed", "Raised", "Fixed", "Dismissed", "Alone", "Tokens per fix", "Cost"];

/** @type {Stats | null} */
let stats = null;
let failure = "";
/** Empty for all. */
let repository = "";

export async function loadScorecard() {
  try {
    stats = await request("GET", repository ? `stats?repository=${encodeURIComponent(repository)}` : "stats");
    failure = "";
  } catch (error) {
    failure = explain(error);
    repository = "";
  }
  store.redraw();
}

/** @param {Score} score */
function row(score) {
  const { reviewer, model, raised, fixed, dismissed, alone, tokens_per_fixed, estimated } = score;
  const share = raised > 0 && [
    h("progress", { max: raised, value: fixed, "aria-hidden": "true" }),
    `${Math.round((100 * fixed) / raised)}%`,
  ];
  const perFix = tokens_per_fixed === null ? "–" : amount(tokens_per_fixed, estimated);
  const cells = [share || "–", raised, fixed, dismissed, alone, perFix, cost(score) || "–"];
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, reviewer, model && h("span.tag", {}, model)),
    cells.map((cell) => h("td", {}, cell)),
  );
}

/** Says which repositories the figures cover, and lets the user choose. @param {Stats} stats */
function coverage({ repositories, unnamed_runs }) {
  const others = unnamed_runs > 0 ? [`${count(unnamed_runs, "run")} whose repository is no longer known`] : [];
  const covered = repository || [...repositories, ...others].join(", ");
  /** @param {Event} event */
  const onchange = (event) => {
    repository = /** @type {HTMLSelectElement} */ (event.target).value;
    loadScorecard();
  };
  const options = repositories.map((name) => h("option", { value: name }, name));
  return h(
    "div.line",
    {},
    h("p.muted", {}, `These figures cover the finished runs on this machine in: ${covered}.`),
    h(
      "select",
      { "aria-label": "Repository", value: repository, onchange },
      h("option", { value: "" }, "All repositories"),
      options,
    ),
  );
}

/** @returns {Content} */
export function scorecardView() {
  if (failure) return empty("The scorecard cannot be shown", prose(failure));
  if (!stats) return null;
  if (!stats.runs) return empty("No scores yet", h("p.muted", {}, "Reviewers are scored when a run finishes."));
  const totals = Object.entries({
    "Finished runs": stats.runs.toLocaleString("en"),
    "Rounds per run": (stats.rounds / stats.runs).toFixed(1),
    Tokens: amount(stats.total_tokens, stats.estimated),
    "Reported cost": cost(stats) || "–",
  });
  const outcomes = Object.entries(stats.outcomes).map(([name, runs]) => h("span", {}, `${words(name)}: ${runs}`));
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      COLUMNS.map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  return h(
    "div.stack",
    {},
    h("header.heading", {}, h("h1", {}, "Reviewers"), h("p.about", {}, outcomes)),
    coverage(stats),
    h(
      "dl.totals",
      {},
      totals.map(([name, value]) => h("div.panel", {}, h("dt", {}, name), h("dd", {}, value))),
    ),
    stats.reviewers.length > 0 && chart(stats.reviewers),
    h("div.scores", { tabindex: 0 }, h("table", {}, head, h("tbody", {}, stats.reviewers.map(row)))),
    h(
      "p.muted",
      {},
      "Fixed: resolved with no rebuttal. Dismissed: overruled, or given up after a rebuttal. ",
      "Alone: fixed, and reported by no other reviewer. A ~ marks an estimate.",
    ),
  );
}
