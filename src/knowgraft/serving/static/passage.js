// Draw a text with highlights, which may nest and overlap.
//
// The element's text is exactly the input's, because offsets.js counts in it. So tags are drawn
// by the style sheet, from an attribute.

import { el } from "./dom.js";

/** A highlight is {start, end, look}, and may have a `tag`, a `title` for it, `statuses` and `onPick`. */
export function passage(text, highlights, segment) {
  const letters = [...text];
  const edges = new Set([0, letters.length, ...highlights.flatMap(({ start, end }) => [start, end])]);
  const cuts = [...edges].sort((one, other) => one - other);
  const shortestFirst = highlights.toSorted((a, b) => a.end - a.start - (b.end - b.start));
  const pieces = cuts.slice(1).map((end, place) => {
    const start = cuts[place];
    const over = shortestFirst.filter((one) => one.start <= start && end <= one.end);
    const tags = over
      .filter((one) => one.end === end && one.tag)
      .map(tagOf)
      .reverse();
    return [piece(letters.slice(start, end).join(""), over), tags];
  });
  return el("p", { class: "passage", dir: "auto", "data-segment": segment }, pieces);
}

function piece(words, over) {
  if (!over.length) return words;
  const shown = over.find((one) => one.isSelected) ?? over[0];
  const onclick = () => getSelection().isCollapsed && over[0].onPick?.();
  return el("mark", { class: classes(shown, over.length > 1 && "nested"), onclick }, words);
}

function tagOf(highlight) {
  const { tag, title, onPick } = highlight;
  const attributes = { class: classes(highlight, "tag"), "data-tag": tag, title, "aria-label": title };
  return onPick ? el("button", { ...attributes, type: "button", onclick: onPick }) : el("span", attributes);
}

const classes = (highlight, more) =>
  [highlight.look, highlight.isSelected && "selected", ...(highlight.statuses ?? []), more]
    .filter(Boolean)
    .join(" ");
