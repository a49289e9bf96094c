// The run that is on the screen: its details and its output.

/** @import { Detail, Line } from "./types.js" */
import { explain, request, runPath } from "./api.js";
import { Changes } from "./changes.js";
import { store } from "./store.js";
import { stagesOf } from "./tasks.js";

const MOST_LINES = 1500;
const PAUSE_MILLISECONDS = 150;

export class Watch {
  /** @type {Detail | null} */
  detail = null;
  /** @type {Line[]} */
  lines = [];
  /** How many lines came before those that are kept. */
  dropped = 0;
  error = "";
  changes = new Changes();
  /** @type {Detail | null} The task's earlier stage: the plan of the code that is on the screen. */
  earlier = null;
  #end = 0;
  #summary = "";
  #isDue = false;
  #isLoading = false;

  /** @param {string} name */
  constructor(name) {
    this.name = name;
  }

  /** However fast an agent prints, one request is under way at a time, and the last change is never missed. */
  async refresh() {
    this.#isDue = true;
    if (this.#isLoading) return;
    this.#isLoading = true;
    while (this.#isDue) {
      this.#isDue = false;
      try {
        await this.#load();
        this.error = "";
      } catch (error) {
        this.error = explain(error);
        this.#summary = "";
      }
      store.redraw();
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
    }
    this.#isLoading = false;
  }

  async #load() {
    const summary = JSON.stringify(store.runs.get(this.name));
    if (store.isLoaded && !summary) this.detail = null;
    const hasPrinted = this.detail !== null && (await this.#loadOutput());
    if (hasPrinted && summary === this.#summary) return;
    /** @type {Detail} */
    const detail = await request("GET", runPath(this.name));
    if (!this.detail) [this.lines, this.#end] = [detail.output, detail.output_end];
    [this.detail, this.#summary] = [detail, summary];
    this.changes.follow(detail);
    const earlier = stagesOf(this.name).find((stage) => stage.name !== this.name && stage.handed_on);
    if (earlier && earlier.name !== this.earlier?.name) this.earlier = await request("GET", runPath(earlier.name));
  }

  /** Whether there was any. */
  async #loadOutput() {
    /** @type {{output: Line[], output_end: number, restarted: boolean}} */
    const { output, output_end, restarted } = await request("GET", `${runPath(this.name)}/output?from=${this.#end}`);
    const lines = restarted ? output : [...this.lines, ...output];
    this.lines = lines.slice(-MOST_LINES);
    this.dropped += lines.length - this.lines.length;
    this.#end = output_end;
    return output.length > 0;
  }
}
