// The view of one run.

/** @import { Content } from "./dom.js" */
/** @import { Detail, Line, Result } from "./types.js" */
/** @import { Watch } from "./watch.js" */
import { runDecisions } from "./decide.js";
import { h } from "./dom.js";
import { findings } from "./findings.js";
import { flowButtons, flowPanel } from "./flow.js";
import { count, spending, words } from "./format.js";
import { output } from "./output.js";
import { isOutOfQuota, resetTime, roundOf, sentenceOf, statusOf } from "./status.js";
import { timeline } from "./timeline.js";
import { badge, command, empty, facts, outerLink, panel, prose, when } from "./widgets.js";

/** @param {Detail} run */
function quota(run) {
  const time = resetTime(run);
  if (!time) return isOutOfQuota(run) && h("p", {}, "The agent did not say when its quota resets.");
  const clock = new Date(time).toLocaleString([], { weekday: "short", hour: "numeric", minute: "2-digit" });
  return h(
    "p",
    {},
    isOutOfQuota(run) ? "The quota resets " : "It can go on ",
    h("strong", {}, when(time)),
    ` (${clock}).`,
  );
}

/** @param {Detail} run @param {Result} result @returns {Content} */
function commands(run, { next_command, merge_command }) {
  if (run.flow || run.running) return null;
  return [
    next_command && command("Next", next_command),
    merge_command && merge_command !== next_command && command("Merge", merge_command),
  ];
}

/** Where the run stands, and what can be done about it. @param {Detail} run @param {Line | undefined} latest */
function standing(run, latest) {
  const { flow, result } = run;
  const isUntold = flow?.kickoff === "skipped" && flow.state === "waiting_ready" && !flow.rounds.length;
  return h(
    "section.standing",
    { "data-tone": statusOf(run)[1], "aria-label": "Status", tabindex: -1 },
    h("div.sentence", { "aria-live": "polite" }, prose(sentenceOf(run))),
    run.running && latest && h("code.path.muted", {}, [latest.who, latest.text].filter(Boolean).join(": ")),
    quota(run),
    isUntold && h("p.muted", {}, "It has no live tmux pane and was not told of that line, so tell it yourself."),
    result?.question && h("blockquote", {}, prose(result.question)),
    result?.damage.map(({ url, problem }) => h("p", {}, `Damaged: ${problem} (`, outerLink(url, "the record"), ")")),
    result?.plan_file && command("Plan", result.plan_file),
    h("div.buttons", {}, flow ? flowButtons(flow, runDecisions(run)) : runDecisions(run)),
    result && commands(run, result),
  );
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

/** @param {Result} result @returns {Content} */
function particulars({ usage, changed_files = [], notes, unreviewed_files, log_dir }) {
  const agents = Object.entries(usage.per_agent);
  const remarks = [...notes, ...unreviewed_files.map((file) => `\`${file}\` was not reviewed.`)];
  const files = changed_files.map(({ path, added, removed }) =>
    h("div.line", {}, h("span.path", { title: path }, path), h("code", {}, `+${added} −${removed}`)),
  );
  return [
    files.length > 0 && panel("Changed files", files),
    remarks.length > 0 && panel("Notes", remarks.map(prose)),
    agents.length > 0 &&
      panel(
        "Usage",
        facts(agents.map(([agent, used]) => [agent, spending(used)])),
        log_dir && command("Logs", log_dir),
      ),
  ];
}

/** @param {Detail} run */
function heading(run) {
  const about = [
    roundOf(run),
    run.open_items > 0 && count(run.open_items, "open finding"),
    spending(run),
    when(run.updated_at),
  ];
  return h(
    "header.heading",
    {},
    h("div.title", {}, h("h1", {}, run.target), badge(...statusOf(run))),
    h(
      "p.about",
      {},
      [run.dir, ...about].map((fact) => fact && h("span", {}, fact)),
    ),
  );
}

/** @param {Watch} watch @returns {Content} */
export function runView(watch) {
  const { detail: run, error } = watch;
  if (!run) return error && empty("This run cannot be shown", prose(error), h("a", { href: "#/" }, "See all runs"));
  const { flow, result } = run;
  return h(
    "article.run",
    { key: run.name },
    heading(run),
    h("div.stack", {}, standing(run, watch.lines.at(-1)), result && findings(run, result), output(watch, run.running)),
    h("aside.stack", {}, flow && flowPanel(flow), timeline(run), result && [checks(result), particulars(result)]),
  );
}
