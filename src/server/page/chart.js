// Each reviewer's fixed and dismissed findings, against what its reviews have cost.

/** @import { Score } from "./types.js" */
import { h } from "./dom.js";
import { amount, dollars } from "./format.js";

/** @param {string} tone @param {number} value @param {number} most @param {string} label */
function bar(tone, value, most, label) {
  const width = `${most > 0 ? (100 * value) / most : 0}%`;
  return h(
    "div.measure",
    { "data-tone": tone },
    h("svg", { "aria-hidden": "true" }, h("rect", { width, height: "100%", rx: 3 })),
    h("span", {}, label),
  );
}

/** @param {Score[]} scores */
export function chart(scores) {
  // Dollars would flatter a reviewer whose calls are not all priced.
  const isPriced = scores.every(({ cost_usd, unpriced_calls }) => cost_usd !== null && !unpriced_calls);
  /** @param {Score} score */
  const costOf = (score) => (isPriced ? (score.cost_usd ?? 0) : score.total_tokens);
  const mostCost = Math.max(...scores.map(costOf));
  const mostFindings = Math.max(...scores.flatMap(({ fixed, dismissed }) => [fixed, dismissed]));
  const rows = scores.map((score) => [
    h("div", {}, h("strong", {}, score.reviewer), score.model && h("span.tag", {}, score.model)),
    h(
      "div",
      {},
      bar("good", score.fixed, mostFindings, `${score.fixed} fixed`),
      bar("warn", score.dismissed, mostFindings, `${score.dismissed} dismissed`),
    ),
    bar(
      "busy",
      costOf(score),
      mostCost,
      isPriced ? dollars(costOf(score)) : `${amount(costOf(score), score.estimated)} tokens`,
    ),
  ]);
  const headings = ["Reviewer", "Findings", isPriced ? "Cost" : "Cost in tokens, since some calls have no price"];
  return h(
    "figure.panel.chart",
    { "aria-label": "Findings against cost" },
    headings.map((heading) => h("span.muted", {}, heading)),
    rows,
  );
}
