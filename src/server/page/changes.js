// Which diff of a run is on the screen, and its loading.

/** @import { Detail, Diff } from "./types.js" */
import { explain, request, runPath } from "./api.js";
import { store } from "./store.js";

export class Changes {
  /** @type {number | null} Null follows the run's latest head. */
  round = null;
  /** @type {"base" | "previous"} */
  since = "base";
  /** @type {Diff | null} */
  diff = null;
  error = "";
  #wanted = "";

  /** @param {Detail} run @param {number | null} round @param {"base" | "previous"} since */
  choose(run, round, since) {
    this.round = round;
    this.since = since;
    this.follow(run);
    store.redraw();
  }

  /** Loads the diff if it is another than the one that is shown: at once without colours, and then with them. @param {Detail} run */
  async follow(run) {
    if (!run.result || run.is_plan) return;
    const round = this.round === null ? "" : `round=${this.round}&`;
    const path = `${runPath(run.name)}/diff?${round}since=${this.since}`;
    const wanted = `${path} ${this.round ?? run.result.head_sha}`;
    if (wanted === this.#wanted) return;
    this.#wanted = wanted;
    for (const colours of ["", "&highlight=true"]) {
      /** @type {Diff | string} */
      const answer = await request("GET", path + colours).catch(explain);
      if (wanted !== this.#wanted) return;
      this.diff = typeof answer === "string" ? null : answer;
      this.error = typeof answer === "string" ? answer : "";
      store.redraw();
      if (!this.diff) return;
    }
  }
}
