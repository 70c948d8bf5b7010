// A search box with its results, and a node's card with its parents and children.

import { get } from "./api.js";
import { button, el, fill, muted, percent, warning } from "./dom.js";

const PAUSE = 150; // milliseconds after a key, before searching
const LONG_WAIT = 3000; // milliseconds after which a search says why it is slow
const SYNONYMS_SHOWN = 5;
const STILL_SEARCHING = "Still searching. The first search of a graph indexes it, which can take minutes.";

export async function searchNodes(q) {
  const { nodes } = await get("search", { q });
  const detail = (node) => (node.matched ? `Also called ${node.matched}` : node.definition);
  return nodes.map((node) => ({
    value: node,
    node,
    title: node.name,
    detail: detail(node),
    isWeak: node.is_weak,
  }));
}

/**
 * Make a search box. `search` returns a list of {value, title, detail, node, isWeak}. `onChoose` receives
 * a clicked result's value, or `valueOf` a browsed node. Without it, a click opens the node's card.
 */
export function finder({ label, query = "", search, onChoose, valueOf = (node) => node }) {
  const box = el("input", { type: "search", value: query, maxlength: 500, "aria-label": label });
  box.placeholder = label;
  const view = el("div", { class: "found" }, el("p", { class: "working" }, "Searching…"));
  let latest = 0;
  let timer;

  /** Show the result of `load`, unless a newer request has started. */
  async function show(load, draw) {
    const request = ++latest;
    clearTimeout(timer);
    view.ariaBusy = "true";
    const hadFocus = view.contains(document.activeElement);
    const sayWhy = () => request === latest && fill(view, el("p", { class: "working" }, STILL_SEARCHING));
    const waiting = setTimeout(sayWhy, LONG_WAIT);
    const loaded = await load().catch((error) => error);
    clearTimeout(waiting);
    if (request !== latest) return null;
    const hasFailed = loaded instanceof Error;
    fill(view, hasFailed ? warning(loaded.message) : draw(loaded));
    view.ariaBusy = "false";
    if (hadFocus) view.querySelector("button")?.focus();
    return hasFailed ? null : loaded;
  }

  const showResults = () => show(() => search(box.value), resultList);
  const showNode = ({ id, graph }) => show(() => get("node", { id, graph }), card);
  const take = (result) => (onChoose ? onChoose(result.value) : showNode(result.node));
  const link = (node) => button(node.name, () => showNode(node), { class: "link", title: node.id });

  function resultList(results) {
    if (!results.length) return el("p", { class: "muted" }, "Nothing fits.");
    const advice =
      results[0].isWeak && warning("Nothing fits well. Try other words, or choose a weak match yourself.");
    return [advice, el("ul", { class: "results" }, results.map(resultItem))];
  }

  function resultItem(result) {
    const { node, title, detail } = result;
    const id = node && node.id !== title && muted(" ", node.id);
    const weakness = result.isWeak && el("span", { class: "badge" }, `weak match · ${percent(node.score)}`);
    const face = [el("strong", {}, title), id, weakness, detail && el("small", {}, detail)];
    const browse = { class: "quiet", "aria-label": `Parents and children of ${title}` };
    const more = onChoose && node && button("Browse", () => showNode(node), browse);
    return el(
      "li",
      {},
      button(face, () => take(result), { class: result.isWeak ? "result weak" : "result" }),
      more,
    );
  }

  function card(node) {
    const facts = node.facts.map(({ relation, node: other, backwards }) =>
      backwards ? [link(other), muted(` → ${relation} → this`)] : [muted(`${relation} → `), link(other)],
    );
    return el(
      "article",
      {},
      onChoose && button("Use this concept", () => onChoose(valueOf(node)), { class: "main" }),
      button("Back to the list", showResults, { class: "quiet" }),
      el("h3", {}, node.name, " ", muted(node.id)),
      node.definition && el("p", {}, node.definition),
      section("Parents", node.parents.map(link)),
      node.synonyms.length > 0 && [el("h4", {}, "Also called"), synonyms(node.synonyms)],
      section("Children", childLinks(node, 0), node.child_count),
      section("Facts", facts),
    );
  }

  function childLinks(node, skipped) {
    const skip = skipped + node.children.length;
    async function showMore({ currentTarget }) {
      const next = await get("node", { id: node.id, graph: node.graph, skip });
      currentTarget.closest("li").replaceWith(...childLinks(next, skip).map(listItem));
    }
    const left = node.child_count - skip;
    const more = left > 0 ? [button(`${left} more`, showMore, { class: "quiet" })] : [];
    return [...node.children.map(link), ...more];
  }

  async function takeFirst(event) {
    event.preventDefault();
    const results = await showResults();
    if (results?.length && !results[0].isWeak) take(results[0]);
  }

  function moveFocus(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const stops = [box, ...view.querySelectorAll(".result, .link, .main")];
    stops[stops.indexOf(document.activeElement) + step]?.focus();
  }

  box.addEventListener("input", () => {
    clearTimeout(timer);
    view.ariaBusy = "true";
    timer = setTimeout(showResults, PAUSE);
  });
  showResults();
  const form = el("form", { onsubmit: takeFirst, role: "search" }, box);
  return { element: el("div", { onkeydown: moveFocus }, form, view), box, showNode };
}

const listItem = (content) => el("li", {}, content);

/** Fold a long list, which would push the children out of sight. */
function synonyms(names) {
  if (names.length <= SYNONYMS_SHOWN) return el("p", {}, names.join("; "));
  const rest = names.slice(SYNONYMS_SHOWN);
  return [
    synonyms(names.slice(0, SYNONYMS_SHOWN)),
    el("details", {}, el("summary", { class: "muted" }, `${rest.length} more`), rest.join("; ")),
  ];
}

function section(title, entries, total = entries.length) {
  if (!total) return null;
  const list = el("ul", { "aria-label": title }, entries.map(listItem));
  return [el("h4", {}, title, total > 5 && muted(` (${total})`)), list];
}
