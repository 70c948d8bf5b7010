// The panel for searching and browsing the graph, beside the text.

import { byId, el, fill } from "./dom.js";
import { finder, searchNodes } from "./search.js";

let browser, followed;

export function setUpGraph() {
  browser = finder({ label: "Search the graph", search: searchNodes });
  browser.box.dataset.key = "/";
  fill(byId("graph"), el("h2", {}, "The graph"), browser.element);
  byId("graph").hidden = false;
}

/** Show the selected mark's node once, so that a search is not undone by the next redraw. */
export function follow(node) {
  if (node?.graph && node.id !== followed) browser.showNode(node);
  followed = node?.id;
}

export async function reveal(node) {
  await browser.showNode(node);
  byId("graph").scrollIntoView({ block: "nearest" });
}
