// The editor of marked concepts. A mark's status is accepted, rejected, or missing until decided.
// Its `statuses` are what the text asserts of it, such as that it is negated.

import { chooseNode, chooseWords } from "./dialogs.js";
import { segments, selectionButton, STATUSES, tagged, verdict, wordsOf } from "./controls.js";
import { button, el, muted, percent, row } from "./dom.js";
import { follow } from "./graph.js";
import { occurrences } from "./offsets.js";
import { change, openNextUnchecked, select, session } from "./session.js";

const SIGNS = { accepted: "✓ ", rejected: "✕ " };
let decidesRepeats = false;

const isOpen = (mark) => !mark.status;
const selected = (work) => session.selected ?? Math.max(work.marks.findIndex(isOpen), 0);
const types = (work) => [
  ...new Set([...session.about.labels, ...work.marks].map((one) => one.label)),
];

/** Return the marks with the same words and concept as this one, including itself. */
function repeats(work, mark) {
  const words = wordsOf(mark).toLowerCase();
  const isSame = (other) => other.node?.id === mark.node?.id && wordsOf(other).toLowerCase() === words;
  return work.marks.filter(isSame);
}

function decide(outcome, movesOn = true) {
  change((work) => {
    const place = selected(work);
    const mark = work.marks[place];
    for (const one of decidesRepeats ? repeats(work, mark) : [mark]) Object.assign(one, outcome);
    const later = work.marks.findIndex((one, at) => at > place && isOpen(one));
    const next = later < 0 ? work.marks.findIndex(isOpen) : later;
    session.selected = movesOn && next >= 0 ? next : place;
    return next < 0;
  });
}

async function changeConcept(mark) {
  const node = await chooseNode(wordsOf(mark));
  if (node !== undefined) decide({ node, confidence: null, status: "accepted" });
}

/** Add a missed mention. Other occurrences of its words become suggestions. */
async function addMissed() {
  const place = await chooseWords(0, "Which words were missed?");
  if (!place) return;
  const words = wordsOf({ ...place, segment: 0 });
  const node = session.about.graphs.length ? await chooseNode(words) : null;
  if (node === undefined) return;
  change((work) => {
    const added = { ...place, segment: 0, label: types(work)[0], node, status: "accepted" };
    const others = work.marks.filter((one) => one.start !== place.start || one.end !== place.end);
    const isFree = (at) => ![added, ...others].some((one) => one.start < at.end && at.start < one.end);
    const again = occurrences(segments()[0].text, words).filter(isFree);
    work.marks = [...others, added, ...again.map((at) => ({ ...added, ...at, status: null }))];
    work.marks.sort((one, other) => one.start - other.start || other.end - one.end);
    work.remarks = [];
    session.selected = work.marks.indexOf(added);
    return !work.marks.some(isOpen);
  });
}

function finish() {
  change((work) => {
    for (const mark of work.marks) mark.status ??= "accepted";
    return true;
  });
  openNextUnchecked();
}

function description(mark) {
  const { node, confidence } = mark;
  const meaning = node ? [el("strong", {}, node.name), " ", muted(node.id)] : mark.label;
  const confidenceNote = confidence != null && muted(` · ${percent(confidence)} sure`);
  const definition = node?.definition && el("small", {}, node.definition);
  return verdict(`“${wordsOf(mark)}” → `, meaning, confidenceNote, definition);
}

function typeButtons(work, mark) {
  const typeButton = (label, place) =>
    button(label, () => decide({ label, status: "accepted" }, false), {
      key: place < 9 && `${place + 1}`,
      "aria-pressed": `${label === mark.label}`,
    });
  return types(work).length > 1 && row(muted("Type"), types(work).map(typeButton));
}

function markPanel(work) {
  const place = selected(work);
  const mark = work.marks[place];
  const same = repeats(work, mark).length;
  const move = (step) => select((place + step + work.marks.length) % work.marks.length);
  function toggleRepeats() {
    decidesRepeats = !decidesRepeats;
    select(place);
  }
  follow(mark.node);
  return [
    el(
      "div",
      { class: "heading" },
      description(mark),
      button("‹", () => move(-1), { key: "k", "aria-label": "Previous mark" }),
      button("›", () => move(1), { key: "j", "aria-label": "Next mark" }),
    ),
    typeButtons(work, mark),
    row(
      button("Accept", () => decide({ status: "accepted" }), { key: "a", class: "good" }),
      button("Reject", () => decide({ status: "rejected" }), { key: "r", class: "bad" }),
      session.about.graphs.length > 0 && button("Change", () => changeConcept(mark), { key: "c" }),
      same > 1 &&
        button(`All ${same}`, toggleRepeats, {
          key: "s",
          title: "Decide for every mark of these words in this text",
          "aria-pressed": `${decidesRepeats}`,
        }),
    ),
  ];
}

export const spansEditor = {
  highlights: (work) =>
    work.marks.map((mark, place) => {
      const { tag, title, ...extent } = tagged(mark, wordsOf(mark));
      const type = mark.node && session.about.labels.length > 1 ? `${mark.label} · ` : "";
      return {
        ...extent,
        tag: `${SIGNS[mark.status] ?? ""}${type}${tag}`,
        title: `${title}, ${mark.status ?? "not decided"}`,
        look: mark.status ?? "suggested",
        isSelected: place === selected(work),
        onPick: () => select(place),
      };
    }),

  panel(work) {
    const left = work.marks.filter(isOpen).length;
    const done = left ? `Accept the rest (${left})` : "Done";
    const onward = button(done, finish, { key: "d", class: "main apart" });
    const missed = selectionButton("Missed words", addMissed, "m");
    return [work.marks.length > 0 && markPanel(work), row(missed, onward)];
  },

  labels: (work, item) => ({
    spans: work.marks
      .filter((mark) => mark.status === "accepted")
      .map(({ start, end, label, node, statuses }) => {
        const text = [...item.input.text].slice(start, end).join("");
        const stated = Object.fromEntries(STATUSES.map((name) => [name, statuses?.[name] ?? null]));
        return { start, end, text, label, id: node?.id ?? null, ...stated };
      }),
  }),
};
