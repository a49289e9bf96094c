// A diff, with each finding on its line.

/** @import { Changes } from "./changes.js" */
/** @import { Content, Shape } from "./dom.js" */
/** @import { Detail, Diff, DiffFile, DiffRow, Item, Result } from "./types.js" */
import { h } from "./dom.js";
import { severityBadge, showFinding } from "./findings.js";
import { count, spending } from "./format.js";
import { button, inline } from "./widgets.js";

/** The browser lays out only the blocks of rows that are in view. */
const BLOCK_ROWS = 100;
/** @type {Record<string, string>} */
const KINDS = { "+": "added", "-": "removed", " ": "context", "@": "hunk" };

/** @typedef {{item: Item, file: string, line: number, state: string}} Pin */

/** @type {WeakMap<Diff, {pins: string, shapes: Shape[]}>} */
const drawn = new WeakMap();

/** The findings that are about this very commit. @param {Detail} run @param {Result} result @param {Diff} diff */
function pinsOn(run, result, diff) {
  const groups = {
    Open: result.blocking_items,
    Fixed: result.resolved_items,
    "Follow-up": result.follow_ups,
    Dismissed: result.dismissed_items,
  };
  /** @type {Pin[]} */
  const pins = [];
  for (const [state, items] of Object.entries(groups)) {
    for (const item of items) {
      const raisedOn = result.rounds.find((round) => round.round_number === item.round)?.head_sha;
      const now = run.code_now[item.item_id];
      if (raisedOn === diff.to && item.file && item.line) pins.push({ item, file: item.file, line: item.line, state });
      else if (now && state === "Open" && diff.to === result.head_sha) {
        pins.push({ item, file: now.file, line: now.from, state });
      }
    }
  }
  return pins;
}

/** @param {Pin} pin */
function pinView({ item, state }) {
  return h(
    "div.pin",
    {},
    severityBadge(item.severity),
    h("span", {}, inline(item.title)),
    h("span.muted", {}, state),
    button(item.item_id, () => showFinding(item.item_id), "quiet", { "aria-label": `Go to ${item.item_id}` }),
  );
}

/** @param {DiffRow} row */
function rowView({ sign, old, new: now, pieces }) {
  const numbers = `${String(old ?? "").padStart(5)} ${String(now ?? "").padStart(5)} ${sign === "@" ? " " : sign}`;
  const text = pieces.map(([kind, piece]) => (kind === "plain" ? piece : h(`span.${kind}`, {}, piece)));
  return h(`div.diff-row.${KINDS[sign]}`, { "data-numbers": numbers }, h("code", {}, text));
}

/** @param {DiffFile} file @param {Pin[]} pins Those in this file. */
function fileView(file, pins) {
  const byLine = Map.groupBy(pins, (pin) => pin.line);
  const shownLines = new Set(file.rows.map((row) => row.new));
  const blocks = [];
  for (let start = 0; start < file.rows.length; start += BLOCK_ROWS) {
    const rows = file.rows.slice(start, start + BLOCK_ROWS);
    const content = rows.map((row) => [rowView(row), row.new !== null && byLine.get(row.new)?.map(pinView)]);
    blocks.push(h(rows.length === BLOCK_ROWS ? "div.block" : "div", {}, content));
  }
  const name = file.renamed_from ? `${file.renamed_from} → ${file.path}` : file.path;
  return h(
    "details.file",
    { key: file.path, open: !file.is_bulk || pins.length > 0 },
    h(
      "summary",
      {},
      h("strong", {}, name),
      file.remarks.map((remark) => h("span.tag", {}, remark)),
      h("code", {}, `+${file.added} −${file.removed}`),
    ),
    pins.filter((pin) => !shownLines.has(pin.line)).map(pinView),
    file.omitted ? h("p.muted", {}, file.omitted) : blocks,
  );
}

/** @param {Diff} diff @param {Pin[]} pins */
function filesView(diff, pins) {
  const summary = JSON.stringify(pins.map(({ item, line, state }) => [item.item_id, item.severity, line, state]));
  const known = drawn.get(diff);
  if (known?.pins === summary) return known.shapes;
  const byFile = Map.groupBy(pins, (pin) => pin.file);
  const shapes = diff.files.map((file) => fileView(file, byFile.get(file.path) ?? []));
  drawn.set(diff, { pins: summary, shapes });
  return shapes;
}

/** @param {Detail} run @param {Result} result @param {Changes} changes */
function chooser(run, result, changes) {
  const options = [h("option", { value: "" }, "The whole change")];
  for (const [index, { round_number: number }] of result.rounds.entries()) {
    options.push(h("option", { value: `${number} base` }, `Round ${number}: all that it reviewed`));
    if (index > 0) options.push(h("option", { value: `${number} previous` }, `Round ${number}: what was new`));
  }
  /** @param {Event} event */
  const onchange = (event) => {
    const [round, since] = /** @type {HTMLSelectElement} */ (event.target).value.split(" ");
    changes.choose(run, round ? Number(round) : null, since === "previous" ? since : "base");
  };
  const value = changes.round === null ? "" : `${changes.round} ${changes.since}`;
  return h("select", { "aria-label": "Which diff", value, onchange }, options);
}

/** @param {Detail} run @param {Result} result @param {Changes} changes @returns {Content} */
export function diffView(run, result, changes) {
  const { diff, error } = changes;
  if (run.is_plan || (!diff && !error)) return null;
  const usage = result.rounds.find((round) => round.round_number === changes.round)?.usage;
  const about = diff && [
    `${diff.from.slice(0, 7)}..${diff.to.slice(0, 7)}`,
    count(diff.files.length, "file"),
    usage && spending(usage) && `the round cost ${spending(usage)}`,
  ];
  return h(
    "section.diff",
    { id: "diff", "aria-label": "Diff", tabindex: -1 },
    h("div.line", {}, h("h2.group", {}, "Diff"), chooser(run, result, changes)),
    h("p.muted", {}, about ? about.filter(Boolean).join(" · ") : error),
    diff && filesView(diff, pinsOn(run, result, diff)),
  );
}
