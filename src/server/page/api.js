// Requests to the server.

import { withoutCommands } from "./format.js";

/**
 * Throws an error whose message is fit to be shown.
 * @template T
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<T>}
 */
export async function request(method, path, body) {
  const payload = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, { method, ...payload }).catch(() => {
    throw new Error("The server cannot be reached. Is `agent-loop serve` still running?");
  });
  if (response.ok) return response.json();
  const { error, hint } = await response.json().catch(() => ({}));
  const advice = withoutCommands(hint ?? "");
  throw new Error([error ?? `The server answered ${response.status}.`, advice].filter(Boolean).join("\n"));
}

/** @param {string} name */
export function runPath(name) {
  return `runs/${encodeURIComponent(name)}`;
}

/** @returns {Promise<import("./types.js").Preset[]>} */
export async function fetchPresets() {
  /** @type {{presets: import("./types.js").Preset[]}} */
  const { presets } = await request("GET", "flows");
  return presets;
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Error ? error.message : String(error);
}
