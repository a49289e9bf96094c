// A discussion's outcome, and each debater's position.

/** @import { Content } from "./dom.js" */
/** @import { Discussion, Position } from "./types.js" */
import { h } from "./dom.js";
import { words } from "./format.js";
import { badge, panel, prose } from "./widgets.js";

/** @param {string} title @param {string[] | undefined} entries */
function listing(title, entries) {
  if (!entries?.length) return null;
  const items = entries.map((entry) => h("li", {}, prose(entry)));
  return [h("h3", {}, title), h("ul", {}, items)];
}

/** @param {Position} position */
function positionView({ reviewer, model, outcome, answer, confidence, rationale, rebuttal, split_proposals }) {
  const stand = outcome ?? (confidence && `${confidence} confidence`);
  return h(
    "div.remark",
    { "data-tone": "calm" },
    h(
      "div.title",
      {},
      h("strong", {}, reviewer),
      model && h("span.tag", {}, model),
      stand && badge(words(stand), "busy"),
    ),
    answer && prose(answer),
    prose(rationale),
    rebuttal && [h("strong", {}, "To the others"), prose(rebuttal)],
    listing("Would split it into", split_proposals),
  );
}

/** @param {Discussion} discussion @returns {Content} */
export function discussionView(discussion) {
  const { outcome, consensus_kind, answer, positions } = discussion;
  const kind = consensus_kind && consensus_kind !== outcome ? ` (${words(consensus_kind).toLowerCase()})` : "";
  return [
    outcome &&
      panel(
        "Outcome",
        h("p", {}, h("strong", {}, words(outcome)), kind),
        answer && prose(answer),
        listing("For you to decide", discussion.decisions),
        listing("Agreed", discussion.agreed),
        listing("Disputed", discussion.disputed),
        listing("Split into", discussion.split_proposals),
      ),
    positions.length > 0 && panel("Positions", positions.map(positionView)),
  ];
}
