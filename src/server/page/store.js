// Every run, kept current by the server's events.

/** @import { Run } from "./types.js" */
import { request } from "./api.js";

const RETRY_MILLISECONDS = 2000;

export const store = {
  /** @type {Map<string, Run>} */
  runs: new Map(),
  isLoaded: false,
  isLost: false,
  /** Set by whoever draws the page. */
  redraw: () => {},
  /** @type {(name: string | null) => void} Null says that any run may have changed. */
  onChange: () => {},
};

/** @type {EventSource | null} */
let source = null;
let retry = 0;

/** @param {string} name @param {Run | null} run */
function apply(name, run) {
  if (run) store.runs.set(name, run);
  else store.runs.delete(name);
}

export function disconnect() {
  clearTimeout(retry);
  source?.close();
  source = null;
}

export function connect() {
  if (source) return;
  clearTimeout(retry);
  const events = new EventSource("/api/events");
  source = events;
  /** @type {Map<string, Run | null> | null} What came while the list was on its way, and may be newer than it. */
  let early = new Map();

  /** @param {string} name @param {Run | null} run */
  const hear = (name, run) => {
    early?.set(name, run);
    apply(name, run);
    store.onChange(name);
  };
  // A browser gives up for good on some failures, so the retries are ours.
  const lose = () => {
    if (source !== events) return;
    disconnect();
    retry = setTimeout(connect, RETRY_MILLISECONDS);
    store.isLost = true;
    store.redraw();
  };
  /** @param {{runs: Run[]}} list */
  const load = ({ runs }) => {
    if (source !== events) return;
    store.runs = new Map(runs.map((run) => [run.name, run]));
    for (const [name, run] of early ?? []) apply(name, run);
    early = null;
    store.isLoaded = true;
    store.isLost = false;
    store.onChange(null);
  };

  events.addEventListener("open", () => request("GET", "runs").then(load, lose));
  events.addEventListener("error", lose);
  events.addEventListener("gone", ({ data }) => hear(JSON.parse(data).name, null));
  events.addEventListener("run", ({ data }) => {
    const run = JSON.parse(data);
    hear(run.name, run);
  });
}
