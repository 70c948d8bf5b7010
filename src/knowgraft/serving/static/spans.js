// The editor of marked concepts. A correction names its text and its mark, so it reaches them
// whatever has happened since it was asked for.

import { post } from "./api.js";
import { selectionButton, tagged, verdict, withWords, wordsOf } from "./controls.js";
import { chooseNode, chooseWords } from "./dialogs.js";
import { button, count, el, muted, percent, row } from "./dom.js";
import { follow } from "./graph.js";
import { identified, inTextOrder, isOpen, samePlace, STATUSES } from "./marks.js";
import { showProblem } from "./messages.js";
import { makeOffer, offerLine } from "./offers.js";
import { occurrences } from "./offsets.js";
import { segments, select, session } from "./session.js";
import { change, openNextUnchecked } from "./texts.js";

const SIGNS = { accepted: "✓ ", rejected: "✕ " };
const PLAIN_ID = /^(?!NIL$)\w[^|+]*$/; // any other is put in a JSON list, or it would be split

const types = (work) => [...new Set([...session.about.labels, ...work.marks].map((one) => one.label))];

/** Return the selected mark. The selection then stays on it until this tab moves it. */
function selectedMark({ marks }) {
  const mark = marks.find(({ id }) => id === session.selected) ?? marks.find(isOpen) ?? marks[0];
  session.selected = mark?.id;
  return mark;
}

/** Give an outcome to the marks with these ids. If it `movesOn`, select the next undecided mark. */
function decide(key, ids, outcome, movesOn = true) {
  change(key, ({ marks }) => {
    const chosen = marks.filter(({ id }) => ids.includes(id));
    if (!chosen.length) return showProblem("That mark was removed in another tab, so nothing was changed.");
    for (const mark of chosen) Object.assign(mark, outcome, { is_decided: false });
    const next = marks.slice(marks.indexOf(chosen[0])).find(isOpen) ?? marks.find(isOpen);
    if (movesOn && next) session.selected = next.id;
    return !next;
  });
}

/** Return a function that finds the undecided marks with these words and this node. */
const repeatsOf = (words, node) => (work) =>
  withWords(work.marks, 0)
    .filter(
      ([mark, others]) =>
        isOpen(mark) && mark.node?.id === node?.id && others.toLowerCase() === words.toLowerCase(),
    )
    .map(([mark]) => mark.id);

/** Decide one mark, and offer the same for its repeats. With a `node` or null, also in all texts. */
function judge({ key, mark, words }, outcome, node) {
  const applyHere = (ids) => decide(key, ids, outcome);
  makeOffer({ key, mark, words, node, repeats: repeatsOf(words, mark.node), applyHere });
  decide(key, [mark.id], outcome);
}

async function changeConcept(target) {
  const node = await chooseNode(target.words);
  if (node !== undefined) judge(target, { node, confidence: null, status: "accepted" }, node ?? undefined);
}

/** Add a missed mention. Other occurrences of its words become suggestions. */
async function addMissed() {
  const [key, { text }] = [session.key, segments()[0]];
  const place = await chooseWords(0, "Which words were missed?");
  if (!place) return;
  const words = [...text].slice(place.start, place.end).join("");
  const places = [place, ...occurrences(text, words).filter((other) => !samePlace(other, place))];
  const asking = post("statuses", { text, spans: places }).catch(() => ({ outputs: [] }));
  const node = session.about.graphs.length ? await chooseNode(words) : null;
  if (node === undefined) return;
  const { outputs } = await asking;
  change(key, (work) => {
    const shared = { segment: 0, label: types(work)[0], node, isOwn: true };
    const [added, ...others] = identified(
      places.map((at, n) => ({ ...at, ...shared, statuses: outputs[n] })),
    );
    const kept = work.marks.filter((mark) => !samePlace(mark, added));
    const again = others.filter(
      (at) => ![added, ...kept].some((one) => one.start < at.end && at.start < one.end),
    );
    work.marks = inTextOrder([...kept, { ...added, status: "accepted" }, ...again]);
    session.selected = (again[0] ?? work.marks.find(isOpen) ?? added).id;
    const note =
      again.length > 0 &&
      `“${words}” occurs ${count(again.length, "more time")}, so this text is not finished yet.`;
    const applyHere = (ids) => decide(key, ids, { status: "accepted" });
    makeOffer({
      key,
      mark: added,
      words,
      node: node ?? undefined,
      repeats: repeatsOf(words, node),
      applyHere,
      note,
    });
    return !work.marks.some(isOpen);
  });
}

function finish() {
  change(session.key, (work) => {
    for (const mark of work.marks) mark.status ??= "accepted";
    return true;
  });
  openNextUnchecked();
}

function description({ mark, words }) {
  const { node, confidence } = mark;
  const meaning = node
    ? [el("strong", {}, node.name), " ", node.id !== node.name && muted(node.id)]
    : mark.label;
  const source = mark.is_decided
    ? "as decided for all texts"
    : confidence != null && `${percent(confidence)} sure`;
  return verdict(
    `“${words}” → `,
    meaning,
    source && muted(` · ${source}`),
    el("small", {}, node?.definition),
  );
}

/** Make the buttons that say something more of a mark. They accept it, and stay on it. */
function toggles(work, { key, mark }) {
  const toggle = (label, isOn, outcome, shortcut) =>
    button(label, () => decide(key, [mark.id], { ...outcome, status: "accepted" }, false), {
      key: shortcut,
      "aria-pressed": `${isOn}`,
    });
  const typeButton = (label, place) =>
    toggle(label, label === mark.label, { label }, place < 9 && `${place + 1}`);
  function statusButton([name, { title, key: shortcut }]) {
    const isOn = Boolean(mark.statuses?.[name]);
    return toggle(title, isOn, { statuses: { ...mark.statuses, [name]: !isOn } }, shortcut);
  }
  const chips = (label, buttons) =>
    el("div", { class: "row chips", role: "group", "aria-label": label }, muted(label), buttons);
  return [
    types(work).length > 1 && chips("Type", types(work).map(typeButton)),
    chips("Status", Object.entries(STATUSES).map(statusButton)),
  ];
}

function markPanel(work, target) {
  const { marks } = work;
  const move = (label, step, key, name) =>
    button(label, () => select(marks.at((marks.indexOf(target.mark) + step) % marks.length).id), {
      key,
      repeats: true,
      "aria-label": name,
    });
  follow(target.mark.node);
  return [
    el(
      "div",
      { class: "heading" },
      description(target),
      move("‹", -1, "k", "Previous mark"),
      move("›", 1, "j", "Next mark"),
    ),
    toggles(work, target),
  ];
}

const verdictButtons = (target) => [
  button("Accept", () => judge(target, { status: "accepted" }), { key: "a", class: "good" }),
  button("Reject", () => judge(target, { status: "rejected" }, null), { key: "r", class: "bad" }),
  session.about.graphs.length > 0 && button("Change", () => changeConcept(target), { key: "c" }),
];

export const spansEditor = {
  highlights: (work) =>
    withWords(work.marks, 0).map(([mark, words]) => {
      const { tag, title, ...extent } = tagged(mark, words);
      const type = mark.node && session.about.labels.length > 1 ? `${mark.label} · ` : "";
      return {
        ...extent,
        tag: `${SIGNS[mark.status] ?? ""}${type}${tag}`,
        title: `${title}, ${mark.status ?? "not decided"}`,
        look: mark.status ?? "suggested",
        isSelected: mark.id === session.selected,
        onPick: () => select(mark.id),
      };
    }),

  remarks: (work) =>
    work.marks.length
      ? work.remarks
      : [...work.remarks, "No concept was found in this text. Mark any that were missed."],

  panel(work, why) {
    const mark = selectedMark(work);
    const target = mark && { key: session.key, mark, words: wordsOf(mark) };
    const left = work.marks.filter(isOpen).length;
    const onward = button(left ? `Accept the rest (${left})` : "Done", finish, {
      key: "d",
      class: "main apart",
    });
    return [
      mark && markPanel(work, target),
      row(mark && verdictButtons(target), selectionButton("Missed words", addMissed, "m"), why, onward),
      offerLine(work),
    ];
  },

  labels(work, item) {
    const letters = [...item.input.text];
    function span({ start, end, label, node, statuses }) {
      const stated = Object.fromEntries(
        Object.keys(STATUSES).map((name) => [name, statuses?.[name] ?? null]),
      );
      const id = node ? (PLAIN_ID.test(node.id) ? node.id : JSON.stringify([node.id])) : null;
      return { start, end, text: letters.slice(start, end).join(""), label, id, ...stated };
    }
    return { spans: work.marks.filter((mark) => mark.status === "accepted").map(span) };
  },
};
