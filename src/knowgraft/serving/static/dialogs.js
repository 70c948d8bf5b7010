// Dialogs that ask for a concept, a label or some words. Each returns undefined if it is cancelled.

import { button, byId, el, fill, row } from "./dom.js";
import { finder, searchNodes } from "./search.js";
import { occurrences, selectedIn } from "./offsets.js";
import { items, session } from "./session.js";

const MAX_LISTED = 50;
const CONTEXT = 20; // characters

function choose(title, finding, otherwise) {
  const dialog = byId("chooser");
  return new Promise((resolve) => {
    function onChoose(value) {
      dialog.close();
      // Until the next frame the hidden box would keep the focus, and swallow a quick key.
      if (dialog.contains(document.activeElement)) document.activeElement.blur();
      resolve(value);
    }
    const { element, box } = finder({ ...finding, onChoose });
    const other = otherwise && button(otherwise, () => onChoose(null));
    const cancel = button("Cancel", () => onChoose(undefined));
    fill(dialog, el("h2", { id: "chooser-title" }, title), element, row(other, cancel));
    dialog.onkeydown = (event) => {
      if (event.key === "Escape") onChoose(undefined); // by default, it would only clear the box
    };
    dialog.showModal();
    box.select();
  });
}

/** Ask for a node. Null means that the words are a mention of something that the graph lacks. */
export async function chooseNode(words) {
  const finding = { label: "Search for a concept", query: words, search: searchNodes };
  const node = await choose(`What does “${words}” mean?`, finding, "It is not in the graph");
  return (
    node && { graph: node.graph, id: node.id, name: node.name, definition: node.definition.slice(0, 200) }
  );
}

export const chooseBranch = () =>
  choose("Show the texts under which concept?", { label: "Search for a concept", search: searchNodes });

/** Ask for one of some {value, title, detail}. */
export function chooseListed(title, label, results) {
  const fits = (typed) => (one) =>
    `${one.title}\n${one.detail}`.toLowerCase().includes(typed.trim().toLowerCase());
  return choose(title, { label, search: async (typed) => results.filter(fits(typed)).slice(0, MAX_LISTED) });
}

/** Return the labels in the person's answers that the model lacks, the latest text's first. */
export function ownLabels() {
  if (session.about.labels_are_nodes) return [];
  const [known, own] = [new Set(session.about.labels.map(({ label }) => label)), new Set()];
  for (const { work } of items().toReversed()) {
    for (const label of [work?.answer ?? []].flat()) if (!known.has(label)) own.add(label);
  }
  return [...own].map((label) => ({ label, name: label }));
}

/** Ask for a label, and return it as a draft's option: {label, name, node}. */
export function chooseLabel() {
  const title = "Which label is right?";
  if (!session.about.labels_are_nodes) return choose(title, { label: "Find a label", search: labels });
  const valueOf = ({ id, name, graph }) => ({ label: id, name, node: { id, name, graph } });
  const search = async (q) =>
    (await searchNodes(q))
      .filter(({ node }) => node.graph === session.about.graphs[0])
      .map((result) => ({ ...result, value: valueOf(result.node) }));
  return choose(title, { label: "Search for a concept", search, valueOf });
}

async function labels(typed) {
  const [label, wanted] = [typed.trim(), typed.trim().toLowerCase()];
  const isIt = (one) => one.label.toLowerCase() === wanted || one.name.toLowerCase() === wanted;
  const fits = (one) => `${one.label}\n${one.name}`.toLowerCase().includes(wanted);
  const fitting = [...session.about.labels, ...ownLabels()]
    .filter(fits)
    .sort((one, other) => isIt(other) - isIt(one));
  const results = fitting
    .slice(0, MAX_LISTED)
    .map((one) => ({ value: one, title: one.name, detail: one.label !== one.name && one.label }));
  if (!label || fitting.some(isIt)) return results;
  return [...results, { value: { label, name: label }, title: label, detail: "A new label" }];
}

/** Return the {start, end} of the selection in a passage. With no selection, ask for the words. */
export async function chooseWords(segment, title) {
  const shown = document.querySelector(`.passage[data-segment="${segment}"]`);
  const selected = selectedIn(shown);
  getSelection().removeAllRanges();
  return selected ?? chooseOccurrence(shown.textContent, title);
}

export function chooseOccurrence(text, title, query = "") {
  const letters = [...text];
  const between = (start, end) => letters.slice(Math.max(start, 0), end).join("");
  function result({ start, end }) {
    const [before, after] = [between(start - CONTEXT, start), between(end, end + CONTEXT)];
    const words = between(start, end);
    return { value: { start, end }, title: words, detail: `${before}[${words}]${after}` };
  }
  const search = async (words) => occurrences(text, words).slice(0, MAX_LISTED).map(result);
  return choose(title, { label: "Type the words as they stand in the text", query, search });
}
