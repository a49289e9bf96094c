// The dialog that starts a flow, on a recent conversation or a new one.

/** @import { Form } from "./dialog.js" */
/** @import { Conversation, Flow, Preset } from "./types.js" */
import { explain, fetchPresets, request } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { baseName } from "./format.js";
import { PLAIN_ROLES, presetField, REVIEWER_MODES, roleFields, rolesIn, suggestions, valuesOf } from "./roles.js";
import { addressOf, badge, button, when } from "./widgets.js";

/** @type {Conversation[]} */
let conversations = [];

async function loadConversations() {
  /** @type {{conversations: Conversation[]}} */
  const answer = await request("GET", "conversations");
  conversations = answer.conversations;
}

/** @param {Form} form @param {Preset[]} presets @param {Conversation} conversation */
function conversationChoice(form, presets, { path, title, engine, cwd, updatedAt, pane, src, flow }) {
  const parent = src && (conversations.find((other) => other.path === src)?.title ?? baseName(src));
  const about = [engine, cwd, parent && `started by ${parent}`].filter(Boolean).join(" · ");
  const label = [
    h("span.what", {}, h("strong", {}, title ?? baseName(path)), h("span.muted", { title: about }, about)),
    flow ? badge("In a flow", "calm") : pane && badge(`tmux ${pane.windowName}`, "good"),
    when(updatedAt),
  ];
  // A preset for the other agent would often have this one review itself.
  const suitPreset = () => {
    const preset = presets.find(({ implementer }) => implementer.engine === engine);
    if (preset && form.get("preset") && form.get("implementer.engine") !== engine) form.set(valuesOf(preset));
  };
  return form.choice("path", path, label, { disabled: flow !== null, required: true }, suitPreset);
}

/** @param {Form} form @param {Preset[]} presets */
function recentFields(form, presets) {
  const chosen = conversations.find(({ path }) => path === form.get("path"));
  const hint =
    chosen && !chosen.pane
      ? "It has no live tmux pane, so tell it yourself to end its turn with a line that begins REVIEW_READY:"
      : "The agent that you pick is the implementer.";
  return [
    h(
      "div.conversations",
      { role: "radiogroup", "aria-label": "Recent conversations" },
      conversations.map((conversation) => conversationChoice(form, presets, conversation)),
      !conversations.length && h("p.muted", {}, "There is no recent claude or codex conversation."),
    ),
    h(
      "div.line",
      {},
      h("p.muted", {}, hint),
      button("Refresh", () => loadConversations().then(form.redraw), "quiet"),
    ),
  ];
}

/** @param {Form} form */
function newFields(form) {
  const folders = [...new Set(conversations.map(({ cwd }) => cwd).filter(Boolean))];
  return [
    form.input("cwd", "Folder", { required: true, list: "folders", placeholder: "~/path/to/repository" }),
    h(
      "datalist",
      { id: "folders" },
      folders.map((value) => h("option", { value })),
    ),
    form.text("prompt", "Task", { rows: 3, placeholder: "What should the agent build?" }),
  ];
}

/** @param {Form} form */
function courseFields(form) {
  return [
    h(
      "div.columns.even",
      {},
      form.select("mode", "Mode", [
        ["auto", "Auto"],
        ["manual", "Manual: ask at each step"],
      ]),
      form.select("reviewerMode", "Reviews run", REVIEWER_MODES),
      form.number("roundLimit", "Round limit", 1, 50),
    ),
    h(
      "div.columns.even",
      { key: "base" },
      form.select("base", "Review changes since", [
        ["head", "The current commit"],
        ["merge-base", "The branch began"],
        ["ref", "Another commit"],
      ]),
      form.get("base") === "ref" && form.input("baseRef", "Commit or branch", { required: true }),
    ),
  ];
}

/** @param {Form} form */
function baseIn(form) {
  const base = form.get("base");
  return base === "ref" ? { baseMode: "head", baseRef: form.get("baseRef") } : { baseMode: base };
}

/** @param {Form} form @param {string} implementerPath */
async function createFlow(form, implementerPath) {
  const roles = rolesIn(form);
  const engine = conversations.find(({ path }) => path === implementerPath)?.engine;
  // A conversation keeps its agent, whichever the preset names.
  if (engine && engine !== roles.implementer.engine) roles.implementer = { engine, model: null, effort: null };
  /** @type {{flow: Flow}} */
  const { flow } = await request("POST", "flows", {
    implementerPath,
    roles,
    ...baseIn(form),
    mode: form.get("mode"),
    reviewerMode: form.get("reviewerMode"),
    roundLimit: Number(form.get("roundLimit")),
  });
  location.hash = addressOf({ name: flow.run });
}

/** @param {Form} form */
async function spawnAndCreate(form) {
  const roles = rolesIn(form);
  const { engine, model, effort } = roles.implementer;
  const wanted = { cwd: form.get("cwd"), roles, reviewerMode: form.get("reviewerMode"), ...baseIn(form) };
  /** @type {{cwd: string, baseRef: string}} */
  const { cwd, baseRef } = await request("POST", "flows/check", wanted);
  /** @type {{target: string, path: string | null, waiting: string | null}} */
  const { target, path, waiting } = await request("POST", "spawn", {
    engine,
    cwd,
    prompt: form.get("prompt"),
    ...(model && { model }),
    ...(effort && { effort }),
    ...(engine === "codex" && form.get("fast") && { fast: true }),
  });
  // From here on the agent may commit, so the base stays what it was, also for a second try.
  form.set({ base: "ref", baseRef });
  try {
    if (waiting) throw new Error(`It asks something, which you must answer there: ${waiting}`);
    if (!path) throw new Error("It has written no transcript yet.");
    await createFlow(form, path);
  } catch (error) {
    // The agent is at work, so another try must not start a second one.
    form.set({ source: "recent", path: path ?? "" });
    await loadConversations().catch(() => {});
    const wayOn = "Then refresh the conversations, pick it, and start the flow.";
    throw new Error(`${engine} is open in tmux: \`tmux attach -t ${target}\`\n${explain(error)}\n${wayOn}`);
  }
}

export async function startFlow() {
  const [presets] = await Promise.all([fetchPresets(), loadConversations()]);
  const source = conversations.some(({ flow }) => !flow) ? "recent" : "new";
  const defaults = { source, mode: "auto", reviewerMode: "headless", roundLimit: "5", base: "head" };
  ask({
    title: "Start a flow",
    verb: "Start",
    draft: "start",
    isWide: true,
    values: { ...defaults, ...valuesOf(presets[0] ?? PLAIN_ROLES) },
    view: (form) => {
      const isNew = form.get("source") === "new";
      return [
        h(
          "div.tabs",
          { role: "radiogroup", "aria-label": "The implementer's conversation" },
          form.choice("source", "recent", "Recent conversation"),
          form.choice("source", "new", "New conversation"),
        ),
        isNew ? newFields(form) : recentFields(form, presets),
        presetField(form, presets),
        isNew && roleFields(form, "implementer"),
        isNew && form.get("implementer.engine") === "codex" && form.checkbox("fast", "Use codex's priority tier"),
        roleFields(form, "reviewer"),
        courseFields(form),
        suggestions(),
      ];
    },
    submit: async (form) => {
      if (form.get("source") === "new") return spawnAndCreate(form);
      if (!form.get("path")) throw new Error("Pick a conversation, or start a new one.");
      return createFlow(form, form.get("path"));
    },
  });
}
