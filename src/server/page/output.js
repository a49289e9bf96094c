// What the agents and the checks print.

/** @import { Watch } from "./watch.js" */
import { h } from "./dom.js";
import { withoutCommands } from "./format.js";

const clock = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });

/** @param {Watch} watch @param {boolean} isLive */
export function output({ lines, dropped }, isLive) {
  if (!lines.length && !isLive) return null;
  const rows = lines.map(({ at, who, kind, text }, index) =>
    h(
      "div.entry",
      { key: dropped + index, "data-kind": kind },
      h("time", {}, clock.format(Date.parse(at) || 0)),
      h("span.who", { title: who }, who),
      // A reply in JSON is long, and the findings above say the same.
      kind === "output" && /^\{\s*"/.test(text)
        ? h("details", {}, h("summary", {}, "JSON"), text)
        : h("span", {}, who ? text : withoutCommands(text)),
    ),
  );
  return h(
    "section",
    { "aria-label": "Output" },
    h("h2.group", {}, "Output", isLive && h("span.badge", { "data-tone": "busy" }, "Live")),
    // A screen reader would never fall silent if each line were announced.
    h("div.log", { role: "log", "aria-live": "off", tabindex: 0 }, h("div", {}, rows.length ? rows : "Nothing yet.")),
  );
}
