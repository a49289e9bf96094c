// Markdown, which the server has parsed into a tree of harmless elements.

/** @import { Content } from "./dom.js" */
/** @import { MarkdownNode } from "./types.js" */
import { h } from "./dom.js";

/** @param {MarkdownNode} node @returns {Content} */
function element(node) {
  if (typeof node === "string") return node;
  const link = node.href ? { href: node.href, title: node.href, target: "_blank", rel: "noreferrer" } : {};
  return h(node.tag, { ...link, start: node.start }, node.children.map(element));
}

/** @param {MarkdownNode[]} nodes */
export function markdown(nodes) {
  return h("div.markdown", {}, nodes.map(element));
}
