// The view of one run.

/** @import { Content } from "./dom.js" */
/** @import { Detail, Line, Result, Usage } from "./types.js" */
/** @import { Watch } from "./watch.js" */
import { archiving, waitingRulings, waysOn } from "./actions.js";
import { runDecisions } from "./decide.js";
import { diffView } from "./diff.js";
import { discussionView } from "./discussion.js";
import { h } from "./dom.js";
import { findings } from "./findings.js";
import { flowButtons, flowPanel } from "./flow.js";
import { count, spending, withoutCommands, words } from "./format.js";
import { markdown } from "./markdown.js";
import { output } from "./output.js";
import { isOutOfQuota, KINDS, resetTime, roundOf, sentenceOf, statusOf } from "./status.js";
import { taskOf } from "./tasks.js";
import { timeline } from "./timeline.js";
import { badge, command, empty, facts, outerLink, panel, prose, when } from "./widgets.js";

/** @param {Detail} run @returns {Content} */
function quota(run) {
  const refusals = isOutOfQuota(run) && !run.flow && run.result?.failures.filter(({ cause }) => cause === "quota");
  const said = refusals ? refusals.map(({ agent, message }) => prose(`${agent}: ${message}`)) : null;
  const time = resetTime(run);
  if (!time || run.running) return said;
  const clock = new Date(time).toLocaleString([], { weekday: "short", hour: "numeric", minute: "2-digit" });
  const lead = run.resumes_by_itself ? "It goes on by itself " : "It can go on ";
  return [said, h("p", {}, lead, h("strong", {}, when(time)), ` (${clock}).`)];
}

/** What only a terminal can do. @param {Detail} run @returns {Content} */
function commands(run) {
  const attach = /`(tmux attach[^`]*)`/.exec(run.flow?.stateDetail ?? "")?.[1];
  if (attach) return command("Its window", attach);
  const hasButton = run.decisions.length > 0 || run.actions.some((action) => !action.endsWith("archive"));
  const next = run.needs_you && !run.flow && !hasButton && !run.switched_away && run.result?.next_command;
  return next && h("details", {}, h("summary.muted", {}, "The page cannot take this further"), command("Next", next));
}

/** Where the run stands, and what can be done about it. @param {Detail} run @param {Line | undefined} latest */
function standing(run, latest) {
  const { flow, result } = run;
  const mayMerge = result?.merge_command && !run.stale && !run.gone && !run.running;
  return h(
    "section.standing",
    { "data-tone": statusOf(run)[1], "aria-label": "Status", tabindex: -1 },
    h("div.sentence", { "aria-live": "polite" }, prose(sentenceOf(run))),
    run.running && latest && h("code.path.muted", {}, [latest.who, latest.text].filter(Boolean).join(": ")),
    quota(run),
    result?.question && h("blockquote", {}, prose(result.question)),
    result?.damage.map(({ url, problem }) => h("p", {}, `Damaged: ${problem} (`, outerLink(url, "the record"), ")")),
    waitingRulings(run),
    mayMerge && run.url && h("p", {}, outerLink(run.url, "Merge it on GitHub")),
    h(
      "div.buttons",
      {},
      flow ? flowButtons(flow, runDecisions(run)) : [runDecisions(run), waysOn(run)],
      archiving(run),
    ),
    commands(run),
  );
}

/** Once there is code, the plan is folded. @param {Detail} run @returns {Content} */
function assignment({ task, plan, is_plan }) {
  return [
    task && panel("Task", markdown(task)),
    plan &&
      h(
        "section.panel",
        { key: "Plan", "aria-label": "Plan" },
        h("details", { key: is_plan, open: is_plan }, h("summary", {}, h("h2", {}, "Plan")), markdown(plan)),
      ),
  ];
}

/** @param {Result} result */
function checks({ tests, ci }) {
  if (!tests && !ci) return null;
  const printed = tests && !tests.passed && [tests.error, tests.output_tail].filter(Boolean).join("\n");
  return panel(
    "Checks",
    facts([
      [
        "Tests",
        tests && [badge(words(tests.status), tests.passed ? "good" : "bad"), " ", h("code", {}, tests.command)],
      ],
      ["CI", ci && [words(ci.state), ci.checks.length > 0 && `: ${ci.checks.join(", ")}`]],
    ]),
    printed && h("pre.printed", { tabindex: 0 }, printed),
  );
}

/** @param {string} title @param {{usage: {per_agent: Record<string, Usage>}, log_dir: string | null}} result */
function usagePanel(title, { usage, log_dir }) {
  const agents = Object.entries(usage.per_agent);
  const lines = facts(agents.map(([agent, used]) => [agent, spending(used)]));
  return agents.length > 0 && panel(title, lines, log_dir && command("Logs", log_dir));
}

/** @param {Result} result */
function notesPanel({ notes, unreviewed_files }) {
  const unread = unreviewed_files.map((file) => `\`${file}\` was not reviewed.`);
  const remarks = [...notes.map(withoutCommands), ...unread].filter(Boolean);
  return remarks.length > 0 && panel("Notes", remarks.map(prose));
}

/** @param {Detail} run */
function heading(run) {
  const about = [
    KINDS[run.kind],
    run.url ? outerLink(run.url, run.target) : run.repository,
    !run.url && run.title !== run.target && run.target,
    roundOf(run),
    run.open_items > 0 && count(run.open_items, "open finding"),
    spending(taskOf(run.name) ?? run),
    when(run.updated_at),
  ];
  return h(
    "header.heading",
    {},
    h("div.title", {}, h("h1", { title: run.dir }, run.title), badge(...statusOf(run))),
    h(
      "p.about",
      {},
      about.map((fact) => fact && h("span", {}, fact)),
    ),
  );
}

/** @param {Watch} watch @returns {Content} */
export function runView(watch) {
  const { detail: run, earlier, error } = watch;
  if (!run) return error && empty("This run cannot be shown", prose(error), h("a", { href: "#/" }, "See all runs"));
  const { flow, result, discussion } = run;
  const spent = result ?? discussion;
  return h(
    "article.run",
    { key: run.name },
    heading(run),
    h(
      "div.stack",
      {},
      standing(run, watch.lines.at(-1)),
      assignment(run),
      discussion && discussionView(discussion),
      result && [findings(run, result), diffView(run, result, watch.changes)],
      output(watch, run.running),
    ),
    h(
      "aside.stack",
      {},
      flow && flowPanel(flow),
      run.kind !== "discussion" && timeline(run, "Timeline", watch.changes),
      earlier && timeline(earlier, "Planning", null),
      result && [checks(result), notesPanel(result)],
      spent && usagePanel("Usage", spent),
      earlier?.result && usagePanel("Usage in planning", earlier.result),
    ),
  );
}
