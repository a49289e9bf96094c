// Routes, the bar at the top, and the keys.

import { explain, request } from "./api.js";
import { byId, h, render } from "./dom.js";
import { listView, stepThroughRuns } from "./list.js";
import { editPresets } from "./presets.js";
import { runView } from "./run.js";
import { loadScorecard, scorecardView } from "./scorecard.js";
import { startFlow } from "./start.js";
import { connect, disconnect, store } from "./store.js";
import { taskOf, tasks } from "./tasks.js";
import { Watch } from "./watch.js";
import { addressOf, button, inline, notify } from "./widgets.js";

const CLOCK_MILLISECONDS = 30_000;
const SCORECARD = "#/reviewers";

/** @type {Watch | null} */
let watch = null;
let isDrawDue = false;

const isOnScorecard = () => location.hash === SCORECARD;
const isOnList = () => !watch && !isOnScorecard();

/** @param {number} waiting */
function topBar(waiting) {
  const needs = waiting > 0 && h("span.count", { "data-tone": "warn", title: "Runs that need you" }, waiting);
  const lost = "The connection is lost, so this may be out of date. It returns when `agent-loop serve` does.";
  return [
    h(
      "div.bar",
      {},
      h("a.brand", { href: "#/" }, h("img", { src: "/page/icon.svg", alt: "" }), h("span", {}, "agent-loop")),
      h(
        "nav",
        {},
        h("a", { href: "#/", "aria-current": isOnList() && "page" }, "Runs", needs),
        h("a", { href: SCORECARD, "aria-current": isOnScorecard() && "page" }, "Reviewers"),
      ),
      button("Presets", editPresets, "quiet"),
      button("Start a flow", startFlow, "primary"),
    ),
    store.isLost && h("p.lost", { role: "alert", "data-tone": "warn" }, inline(lost)),
  ];
}

function draw() {
  isDrawDue = false;
  const waiting = tasks().filter((run) => run.needs_you).length;
  document.title = `${waiting ? `(${waiting}) ` : ""}${watch?.detail ? `${watch.detail.title} · ` : ""}agent-loop`;
  render(byId("top"), topBar(waiting));
  if (watch) render(byId("main"), runView(watch));
  else render(byId("main"), isOnScorecard() ? scorecardView() : listView());
}

/** @param {string} text */
function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function route() {
  const name = /^#\/runs\/(.+)/.exec(location.hash)?.[1];
  watch = name ? new Watch(decode(name)) : null;
  watch?.refresh();
  if (isOnScorecard()) loadScorecard();
  draw();
  followTask();
}

addEventListener("hashchange", () => {
  const left = watch;
  route();
  const row = left && isOnList() && document.querySelector(`.run-row[href="${addressOf(left)}"]`);
  scrollTo(0, 0);
  (row instanceof HTMLElement ? row : byId("main")).focus({ preventScroll: !row });
});

/** @type {Record<string, () => unknown>} */
const KEYS = {
  "/": () => document.getElementById("filter")?.focus(),
  j: () => stepThroughRuns(1),
  k: () => stepThroughRuns(-1),
  n: () => startFlow().catch((error) => notify(explain(error), true)),
};

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const isTyping = event.target instanceof HTMLInputElement;
  const act = isTyping ? ["ArrowDown", "Enter"].includes(event.key) && KEYS.j : KEYS[event.key];
  if (!act || event.isComposing) return;
  event.preventDefault();
  act();
});

// A browser allows about six connections to a server, so a few tabs in the background would stall all the others.
// The list keeps its own, for the count in its title.
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) connect();
  else if (!isOnList()) disconnect();
  store.redraw();
});

store.redraw = () => {
  if (isDrawDue && !document.hidden) return;
  isDrawDue = true;
  // A hidden tab gets no frames.
  if (document.hidden) setTimeout(draw);
  else requestAnimationFrame(draw);
};

/** A task's page follows it from its plan to its code. */
function followTask() {
  const lead = watch && taskOf(watch.name);
  if (lead && lead.name !== watch?.name) location.replace(addressOf(lead));
}

/** The server looks at branches and pull requests only when it is asked, and tells what it finds as events. */
function lookAgain() {
  if (document.hidden) return;
  request("GET", "runs").catch(() => {});
  store.redraw();
}

store.onChange = (name) => {
  followTask();
  if (watch && (name === null || name === watch.name)) watch.refresh();
  if (isOnScorecard() && (name === null || !store.runs.get(name)?.running)) loadScorecard();
  store.redraw();
};

setInterval(lookAgain, CLOCK_MILLISECONDS);
addEventListener("focus", lookAgain);
route();
if (!document.hidden || isOnList()) connect();
