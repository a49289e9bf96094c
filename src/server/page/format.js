// Numbers, times and names, as words.

/** @import { Role } from "./types.js" */

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });

/** @param {number} number @param {string} noun */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} number @param {boolean} [isEstimate] */
export function amount(number, isEstimate) {
  return `${isEstimate ? "~" : ""}${compact.format(number).replace("K", "k")}`;
}

/** @param {number} cost */
export function dollars(cost) {
  return cost > 0 && cost < 0.005 ? "<$0.01" : `$${cost.toFixed(2)}`;
}

/** @param {{cost_usd: number | null, unpriced_calls?: number | null}} usage */
export function cost({ cost_usd, unpriced_calls }) {
  if (cost_usd === null) return "";
  return dollars(cost_usd) + (unpriced_calls ? ` + ${count(unpriced_calls, "unpriced call")}` : "");
}

/**
 * Dollars where a CLI reported them, else tokens.
 * @param {{total_tokens: number, cost_usd: number | null, unpriced_calls?: number | null, estimated?: boolean}} usage
 */
export function spending(usage) {
  return cost(usage) || (usage.total_tokens ? `${amount(usage.total_tokens, usage.estimated)} tokens` : "");
}

/**
 * Messages are written for a terminal too. Here buttons take the place of the clauses that name a flag or a command.
 * @param {string} message
 */
export function withoutCommands(message) {
  const namesCommand = /(^|[\s`(])(--[a-z]|agent-loop [a-z]|AGENT_LOOP_[A-Z]+=)/;
  /** @param {string} sentence */
  const shortened = (sentence) => {
    const clauses = sentence.split(/(?=, or |, and |; |: | \()/);
    const first = clauses.findIndex((clause) => namesCommand.test(clause));
    if (first < 0) return sentence;
    const kept = clauses
      .slice(0, first)
      .join("")
      .replace(/ \([^)]*$/, "$&)");
    // "To go on:" leads up to its command, and says nothing without it.
    return first === 0 || (first === 1 && clauses[1]?.startsWith(":")) ? "" : `${kept}. `;
  };
  const lines = message.split("\n").map((line) =>
    line
      .split(/(?<=\. )/)
      .map(shortened)
      .join("")
      .trimEnd(),
  );
  return lines.join("\n").trim();
}

/** @param {string} time */
export function fromNow(time) {
  const minutes = (Date.parse(time) - Date.now()) / 60_000;
  if (Number.isNaN(minutes)) return "";
  if (Math.abs(minutes) < 1) return minutes > 0.1 ? "in a moment" : "just now";
  if (Math.abs(minutes) < 90) return relative.format(Math.round(minutes), "minute");
  if (Math.abs(minutes) < 36 * 60) return relative.format(Math.round(minutes / 60), "hour");
  return relative.format(Math.round(minutes / 1440), "day");
}

/** @param {string} name Such as `round_limit`. */
export function words(name) {
  const text = name.replace(/[_-]/g, " ").toLowerCase();
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** @param {Role} role */
export function seat({ engine, model, effort }) {
  return `${engine}${model ? `:${model}` : ""}${effort ? `@${effort}` : ""}`;
}

/**
 * An item's findings, without those that repeat an earlier one word for word. A result that was stored
 * without `findings` has only the item's own text.
 * @param {import("./types.js").Item} item @returns {import("./types.js").Report[]}
 */
export function distinctReports(item) {
  const all = item.findings ?? [{ ...item, finding_id: item.item_id }];
  /** @param {import("./types.js").Report} report */
  const said = ({ text, quote }) => `${text} ${quote ?? ""}`;
  return all.filter((report, index) => all.findIndex((other) => said(other) === said(report)) === index);
}
