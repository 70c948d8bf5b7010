// The filters of the list. They also choose the texts that Next and Previous go through.

import { summaryOf } from "./drafts.js";
import { flawOf, items, segments } from "./session.js";

const NONE = { words: "", state: "", confidence: "", file: "", concept: null, branch: null };

/** `concept` is {id, name}. So is `branch`, with `ids`: the Set of the texts' concepts under it. */
export const filter = { ...NONE };

export const isFiltering = () => Object.values(filter).some(Boolean);
export const clearFilter = () => Object.assign(filter, NONE);

export function stateOf(item) {
  if (item.isChecked) return "checked";
  if (flawOf(item)) return "skipped";
  return item.work ? "begun" : "new";
}

const searchable = new WeakMap();
const folded = (text) =>
  text
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();

function hasWords(item, words) {
  if (!searchable.has(item.input)) {
    searchable.set(item.input, folded([item.id, ...segments(item).map(({ text }) => text)].join("\n")));
  }
  return words.every((word) => searchable.get(item.input).includes(word));
}

function hasState(item, state) {
  return state === "unchecked" ? ["new", "begun"].includes(stateOf(item)) : stateOf(item) === state;
}

/** `wanted` is "doubted", or two bounds such as "0.5-0.9". */
function hasConfidence({ confidence, isDoubted }, wanted) {
  if (wanted === "doubted") return isDoubted;
  const [low, high] = wanted.split("-").map(Number);
  return confidence !== null && low <= confidence && confidence < high;
}

function hasAnswer(summary) {
  const { confidence, concept, branch } = filter;
  return (
    summary !== undefined &&
    (!confidence || hasConfidence(summary, confidence)) &&
    (!concept || summary.concepts.some(([id]) => id === concept.id)) &&
    (!branch || summary.concepts.some(([id]) => branch.ids.has(id)))
  );
}

export function filtered() {
  if (!isFiltering()) return items();
  const { state, file, confidence, concept, branch } = filter;
  const words = folded(filter.words).split(/\s+/).filter(Boolean);
  return items().filter(
    (item) =>
      (!state || hasState(item, state)) &&
      (!file || item.file === file) &&
      (!words.length || hasWords(item, words)) &&
      (!(confidence || concept || branch) || hasAnswer(summaryOf(item))),
  );
}
