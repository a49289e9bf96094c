// Views describe elements, and `render` changes only what differs. So a live update leaves focus, selections,
// scrolling and open sections alone, and a string can only ever become a text node.

/**
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} Props
 * @typedef {{tag: string, props: Props, children: (Shape | string)[], key: string}} Shape
 * @typedef {Shape | string | number | false | null | undefined | Content[]} Content
 */

/** @type {WeakMap<Node, Shape>} */
const drawn = new WeakMap();

/** @param {Content} content @returns {(Shape | string)[]} */
function flatten(content) {
  if (Array.isArray(content)) return content.flatMap(flatten);
  if (typeof content === "number") return [String(content)];
  return content ? [content] : [];
}

/**
 * An element stays the same one for as long as its selector and its `key` do.
 * @param {string} selector `tag.class.class`
 * @param {Props} [props]
 * @param {Content[]} children
 * @returns {Shape}
 */
export function h(selector, { key = "", ...props } = {}, ...children) {
  const [tag = "div", ...classes] = selector.split(".");
  return {
    tag,
    props: { ...props, class: classes.join(" ") || null },
    children: flatten(children),
    key: `${selector} ${key}`,
  };
}

/** @param {Element} element @param {Shape} shape */
function update(element, shape) {
  // A view that keeps its shape, as a long diff does, costs nothing to draw again.
  if (drawn.get(element) === shape) return;
  const before = drawn.get(element)?.props ?? {};
  drawn.set(element, shape);
  for (const name of Object.keys({ ...before, ...shape.props })) {
    const value = shape.props[name];
    if (value === before[name] || name === "value" || name === "checked") continue;
    if (name.startsWith("on")) Reflect.set(element, name, value ?? null);
    else if (value === false || value === null || value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  reconcile(element, shape.children);
  // Last, since a select needs its options first; and only on a change, which would move the caret.
  for (const name of ["value", "checked"]) {
    const value = shape.props[name];
    if (value !== undefined && Reflect.get(element, name) !== value) Reflect.set(element, name, value);
  }
}

/** @param {string} tag */
function create(tag) {
  const isSvg = tag === "svg" || tag === "rect";
  return isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

/** @param {Element} parent @param {(Shape | string)[]} children */
function reconcile(parent, children) {
  const spare = Map.groupBy([...parent.childNodes], (node) => drawn.get(node)?.key ?? node.nodeName);
  const nodes = children.map((child) => {
    if (typeof child === "string") {
      const text = spare.get("#text")?.shift() ?? new Text();
      if (text.nodeValue !== child) text.nodeValue = child;
      return text;
    }
    const element = /** @type {Element} */ (spare.get(child.key)?.shift() ?? create(child.tag));
    update(element, child);
    return element;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** Returns what puts the focus back. If its element is gone by then, the part of the page that held it takes over. */
export function rememberFocus() {
  /** @type {HTMLElement[]} */
  const trail = [];
  for (let at = document.activeElement; at instanceof HTMLElement; at = at.parentElement) trail.push(at);
  return () => {
    if (document.activeElement === trail[0]) return;
    const heir = trail.find((at, depth) => at.isConnected && (!depth || at.matches("[tabindex], details, dialog")));
    (heir instanceof HTMLDetailsElement ? heir.querySelector("summary") : heir)?.focus({ preventScroll: true });
  };
}

/** @param {Element} parent @param {Content} content */
export function render(parent, content) {
  // Moving an element drops its focus.
  const restoreFocus = rememberFocus();
  reconcile(parent, flatten(content));
  restoreFocus();
}

/** @param {string} id An element of index.html. */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
