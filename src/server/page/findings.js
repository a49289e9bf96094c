// Findings, each beside its code and with what was said about it.

/** @import { Content } from "./dom.js" */
/** @import { Detail, Excerpt, Item, Report, Result } from "./types.js" */
import { itemDecisions } from "./decide.js";
import { h } from "./dom.js";
import { distinctReports, words } from "./format.js";
import { badge, inline, outerLink, prose } from "./widgets.js";

/** @type {Record<string, string>} */
const TONES = { critical: "bad", high: "bad", medium: "warn" };
/** @type {Record<string, [string, string]>} */
const STANCES = {
  addressed: ["The coder says it is fixed", "good"],
  disputed: ["The coder disputes it", "warn"],
  remaining: ["The coder left it open", "calm"],
};

/** @param {string} severity */
export function severityBadge(severity) {
  return badge(words(severity), TONES[severity] ?? "calm");
}

/** @param {string} caption @param {Content} rows */
function figure(caption, rows) {
  return h("figure.code", {}, h("figcaption", {}, caption), h("pre", { tabindex: 0 }, h("code", {}, rows)));
}

/** @param {Excerpt} excerpt @param {string} when */
function excerptView({ file, first_line, lines, from, to }, when) {
  const rows = lines.map((text, index) => {
    const number = first_line + index;
    return h(number >= from && number <= to ? "mark.row" : "span.row", { "data-line": number }, `${text}\n`);
  });
  return figure(`${file}, ${when}`, rows);
}

/** The code that the finding was raised on, and that code today. @param {Detail} run @param {Item} item */
function code(run, item) {
  const then = run.code[item.item_id];
  const now = run.code_now[item.item_id];
  if (!then) return item.quote && figure("The reviewer's quote", h("span.row", {}, item.quote));
  const raised = `in round ${item.round}`;
  if (!now) return excerptView(then, raised);
  if (now.lines.join("\n") === then.lines.join("\n")) return excerptView(now, `${raised}, and unchanged since`);
  return h("div.pair", {}, excerptView(then, raised), excerptView(now, "now"));
}

/** @param {string} who @param {string} tone @param {string} text */
function remark(who, tone, text) {
  return h("div.remark", { "data-tone": tone }, h("strong", {}, who), text && prose(text));
}

/** @param {Item} item @returns {Content} */
function remarks({ coder_answer: answer, upheld_by, awaiting, repro, reason }) {
  const [stance, tone] = STANCES[answer?.stance ?? ""] ?? ["The coder", "calm"];
  return [
    repro &&
      remark(`Its reproduction ${repro.passed ? "passes" : "fails"}`, repro.passed ? "good" : "bad", repro.command),
    answer && remark(stance, tone, answer.note),
    upheld_by.map(({ reviewer, note }) => remark(`${reviewer} upholds it`, "bad", note)),
    awaiting.length > 0 && remark(`Waiting for ${awaiting.join(", ")}`, "calm", ""),
    reason && remark("Ruling", "calm", reason),
  ];
}

/** @param {Report} report */
function detailOf({ title, text }) {
  const detail = (text.startsWith(title) ? text.slice(title.length) : text).trim();
  return detail && prose(detail);
}

/** The first report's detail, then each other report that says something else. @param {Item} item @returns {Content} */
function reports(item) {
  const [first, ...others] = distinctReports(item);
  return [
    first && detailOf(first),
    others.map((report) =>
      h(
        "div.remark",
        { "data-tone": TONES[report.severity] ?? "calm" },
        h("strong", {}, `Also from ${report.reviewer} (${report.severity}): `, inline(report.title)),
        detailOf(report),
      ),
    ),
  ];
}

/** @param {Detail} run @param {Item} item @param {boolean} isBlocking @param {boolean} isUnfolded */
function finding(run, item, isBlocking, isUnfolded) {
  const { item_id, title, file, line } = item;
  const place = file && `${file}${line ? `:${line}` : ""}`;
  const buttons = isBlocking ? itemDecisions(run, item) : [];
  return h(
    "details.finding",
    { key: item_id, id: `finding-${item_id}`, open: isUnfolded },
    h(
      "summary",
      {},
      severityBadge(item.severity),
      h("strong", {}, inline(title)),
      h("span.muted", {}, [place, item_id].filter(Boolean).join(" · ")),
    ),
    h(
      "div.beside",
      {},
      h(
        "div.stack",
        {},
        reports(item),
        h(
          "p.muted",
          {},
          `Raised by ${item.reviewer} in round ${item.round}. `,
          item.url && outerLink(item.url, "Its thread"),
        ),
        remarks(item),
        buttons.length > 0 && h("div.buttons", {}, buttons),
      ),
      code(run, item),
    ),
  );
}

/** One flat list, so that a finding stays the same element when it changes group. @param {Detail} run @param {Result} result */
export function findings(run, result) {
  const groups = Object.entries({
    Open: result.blocking_items,
    Fixed: result.resolved_items,
    "Follow-ups": result.follow_ups,
    Dismissed: result.dismissed_items,
  }).filter(([, items]) => items.length > 0);
  const rows = groups.map(([title, items], index) => [
    h("h2.group", { key: title }, title, h("span.count", {}, items.length)),
    items.map((item, at) => finding(run, item, title === "Open", title === "Open" || index + at === 0)),
  ]);
  return rows.length > 0 && h("section.findings", { "aria-label": "Findings" }, rows);
}

/** @param {string} id */
export function showFinding(id) {
  const element = document.getElementById(`finding-${id}`);
  if (!(element instanceof HTMLDetailsElement)) return;
  element.open = true;
  element.querySelector("summary")?.focus({ preventScroll: true });
  element.scrollIntoView({ block: "nearest" });
}
