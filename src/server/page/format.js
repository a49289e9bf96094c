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

/**
 * Dollars where a CLI reported them, else tokens.
 * @param {{total_tokens: number, cost_usd: number | null, estimated?: boolean}} usage
 */
export function spending({ total_tokens, cost_usd, estimated }) {
  if (cost_usd !== null) return dollars(cost_usd);
  return total_tokens ? `${amount(total_tokens, estimated)} tokens` : "";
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
  return all.filter((report, index) => all.findIndex(({ text }) => text === report.text) === index);
}
