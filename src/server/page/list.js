// The list of runs, with those that need a person first.

/** @import { Content } from "./dom.js" */
/** @import { Run } from "./types.js" */
import { h } from "./dom.js";
import { count, spending } from "./format.js";
import { startFlow } from "./start.js";
import { isActive, isOutOfQuota, KINDS, resetTime, roundOf, sentenceOf, statusOf } from "./status.js";
import { store } from "./store.js";
import { tasks } from "./tasks.js";
import { addressOf, badge, button, command, empty, inline, outerLink, when } from "./widgets.js";

const PAGE = 100;
const GROUPS = ["Needs you", "In progress", "Earlier", "Archived"];

let filter = "";
let shown = PAGE;

/** @param {Run} run */
function groupOf(run) {
  if (run.archived) return 3;
  if (run.needs_you) return 0;
  return isActive(run) ? 1 : 2;
}

/** @param {Run} run */
function matches(run) {
  const names = [run.title, run.target, run.repository, KINDS[run.kind], run.name, run.dir];
  const text = [...names, statusOf(run)[0], sentenceOf(run)].join(" ").toLowerCase();
  return filter
    .toLowerCase()
    .split(" ")
    .every((word) => text.includes(word));
}

/** @param {Run} run */
function row(run) {
  const reset = isOutOfQuota(run) && resetTime(run);
  const place = run.url ? run.target : run.repository;
  const link = h(
    "a.run-row",
    { href: addressOf(run) },
    h("span.state", {}, badge(...statusOf(run))),
    h(
      "span.what",
      {},
      h(
        "span",
        { title: run.dir },
        h("strong", {}, run.title),
        h("span.muted", {}, ` · ${KINDS[run.kind]} · ${place}`),
      ),
      h("span.muted", {}, reset && ["Resets ", when(reset), ". "], inline(sentenceOf(run))),
    ),
    h("span.figure", {}, roundOf(run)),
    h("span.figure", {}, run.open_items > 0 && `${run.open_items} open`),
    h("span.figure.cost", {}, spending(run)),
    h("span.figure", {}, when(run.updated_at)),
  );
  return h("div.run-entry", { key: run.task_key }, link, run.url && outerLink(run.url, "GitHub"));
}

function welcome() {
  return empty(
    "No runs yet",
    h("p.muted", {}, "Every run on this machine shows up here as it happens."),
    command("Review this branch", "agent-loop review"),
    command("Review a pull request", "agent-loop pr 42"),
    command("See an example", "agent-loop demo"),
    h("p.muted", {}, "Or have a live claude or codex session reviewed each time it is ready."),
    button("Start your first flow", startFlow, "primary"),
  );
}

/** @param {Event} event */
function onFilter(event) {
  filter = /** @type {HTMLInputElement} */ (event.target).value;
  shown = PAGE;
  store.redraw();
}

function showMore() {
  moveFocus(shown - 1);
  shown += PAGE;
  store.redraw();
}

function rowElements() {
  return [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".run-row"))];
}

/** @param {number} index */
function moveFocus(index) {
  rowElements()[index]?.focus();
}

/** @param {number} by */
export function stepThroughRuns(by) {
  moveFocus(rowElements().indexOf(/** @type {HTMLElement} */ (document.activeElement)) + by);
}

/** @returns {Content} */
export function listView() {
  if (!store.isLoaded) return null;
  if (!store.runs.size) return welcome();
  const runs = tasks()
    .filter((run) => !filter || matches(run))
    .map((run) => ({ run, group: groupOf(run), time: Date.parse(run.updated_at) }))
    // Busy runs would trade places under the pointer with every line that they print.
    .sort((a, b) => a.group - b.group || (a.group === 1 ? a.run.name.localeCompare(b.run.name) : b.time - a.time));
  // One flat list, so that a row keeps its focus when it changes group.
  const rows = runs
    .slice(0, shown)
    .map(({ run, group }, index) => [
      runs[index - 1]?.group !== group &&
        h(
          "h2.group",
          { key: group },
          GROUPS[group],
          h("span.count", {}, runs.filter((it) => it.group === group).length),
        ),
      row(run),
    ]);
  const search = { id: "filter", type: "search", placeholder: "Filter", "aria-label": "Filter the runs" };
  return [
    h("header.heading.line", {}, h("h1", {}, "Runs"), h("input", { ...search, value: filter, oninput: onFilter })),
    h("div.runs", {}, rows),
    !runs.length &&
      empty("No run matches", h("p.muted", {}, "The filter looks at names, folders, states and messages.")),
    runs.length > shown &&
      h("p.foot", {}, button("Show more", showMore), `${count(runs.length - shown, "older run")} not shown`),
    h(
      "p.foot.keys",
      {},
      Object.entries({ "/": "filter", j: "down", k: "up", n: "new flow" }).map(([key, use]) => [
        h("kbd", {}, key),
        use,
      ]),
    ),
  ];
}
