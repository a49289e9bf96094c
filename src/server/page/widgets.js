// Small parts that several views use.

/** @import { Content, Props } from "./dom.js" */
/** @import { Run } from "./types.js" */
import { explain, runPath } from "./api.js";
import { byId, h, render } from "./dom.js";
import { fromNow } from "./format.js";

const NOTICE_MILLISECONDS = 5000;
let noticeTimer = 0;

/** A failure stays until it is closed. @param {string} text @param {boolean} [isFailure] */
export function notify(text, isFailure = false) {
  const clear = () => render(byId("notice"), null);
  clearTimeout(noticeTimer);
  if (!isFailure) noticeTimer = setTimeout(clear, NOTICE_MILLISECONDS);
  const tone = isFailure ? "bad" : "good";
  render(byId("notice"), h("div.toast", { "data-tone": tone }, prose(text), isFailure && button("Close", clear)));
}

/** @type {Set<string>} The labels of the buttons whose work is under way, so that a double click counts once. */
const busy = new Set();

/** @param {string} label @param {() => unknown} act @param {"" | "primary" | "quiet"} [look] @param {Props} [props] */
export function button(label, act, look = "", props = {}) {
  const onclick = async () => {
    if (busy.has(label)) return;
    busy.add(label);
    try {
      await act();
    } catch (error) {
      notify(explain(error), true);
    }
    busy.delete(label);
  };
  return h("button", { key: label, type: "button", "data-look": look, onclick, ...props }, label);
}

/** @param {string} label @param {string} tone */
export function badge(label, tone) {
  return h("span.badge", { "data-tone": tone }, label);
}

/** @param {string} time */
export function when(time) {
  return h("time", { datetime: time, title: new Date(time).toLocaleString() }, fromNow(time));
}

/** @param {string} text @returns {Content} */
export function inline(text) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/** Of an agent's Markdown, only code is set apart. @param {string} text */
export function prose(text) {
  const parts = text.trim().split(/\n*^```[^\n`]*\n([\s\S]*?)\n```$\n*/m);
  return h(
    "div.prose",
    {},
    parts.map((part, index) => (index % 2 ? h("pre", {}, part) : inline(part))),
  );
}

/** Anything but an https address is shown as it is. @param {string} url @param {string} label */
export function outerLink(url, label) {
  return url.startsWith("https://") ? h("a", { href: url, target: "_blank", rel: "noreferrer" }, label) : url;
}

/** @param {Pick<Run, "name">} run */
export function addressOf(run) {
  return `#/${runPath(run.name)}`;
}

/** @param {string} label @param {string} text */
export function command(label, text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => notify("Copied."));
  return h(
    "div.command",
    { key: label },
    h("span.muted", {}, label),
    h("code", {}, text),
    button("Copy", copy, "quiet", { "aria-label": `Copy ${text}` }),
  );
}

/** @param {string} title @param {Content[]} content */
export function panel(title, ...content) {
  return h("section.panel", { key: title, "aria-label": title, tabindex: -1 }, h("h2", {}, title), content);
}

/** Leaves out what has no value. @param {[string, Content][]} pairs */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return h(
    "dl.facts",
    {},
    known.map(([key, value]) => [h("dt", { key }, key), h("dd", { key }, value)]),
  );
}

/** @param {string} title @param {Content[]} content */
export function empty(title, ...content) {
  return h("div.empty", {}, h("h2", {}, title), content);
}
