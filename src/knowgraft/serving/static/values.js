// The editors for a number (regression) and for a span of a passage (question answering).

import { chooseWords } from "./dialogs.js";
import { acceptButton, mentions, selectionButton, verdict, wordsOf } from "./controls.js";
import { button, el, muted, percent, row } from "./dom.js";
import { slice } from "./offsets.js";
import { session } from "./session.js";
import { change } from "./texts.js";

const PASSAGE = 1; // the segment after the question

function setAnswer(answer, key = session.key) {
  change(key, (work) => {
    work.answer = answer;
    return answer !== null;
  });
}

const decisions = (work) => [
  acceptButton(work.answer !== null),
  button("Reject", () => setAnswer(null), { key: "r", class: "bad", disabled: work.answer === null }),
];

const rounded = (number) => number && Number(number.toPrecision(4));

export const numberEditor = {
  highlights: mentions,
  panel(work, why) {
    const isUnchanged = work.answer === work.suggested;
    const value = isUnchanged ? rounded(work.answer) : work.answer;
    const box = el("input", { type: "number", step: "any", required: "", "data-key": "c", value });
    function onsubmit(event) {
      event.preventDefault();
      setAnswer(box.valueAsNumber);
    }
    const shown = work.suggested != null && el("strong", {}, `${rounded(work.suggested)}`);
    const form = el("form", { class: "row", onsubmit }, el("label", {}, "The right number ", box));
    form.append(el("button", {}, "Change"));
    return [shown && verdict("The model says: ", shown), form, row(decisions(work), why)];
  },
  labels: (work) => ({ score: work.answer }),
};

async function chooseAnswer() {
  const { key } = session;
  const place = await chooseWords(PASSAGE, "Which words answer the question?");
  if (place) setAnswer(place, key);
}

function heading({ answer }) {
  if (!answer) return verdict("No answer. Select one in the passage, or this text is left out.");
  const words = el("strong", {}, wordsOf({ ...answer, segment: PASSAGE }));
  if (answer.confidence == null) return verdict("You say: ", words);
  return verdict("The model says: ", words, muted(` · ${percent(answer.confidence)} sure`));
}

export const passageEditor = {
  highlights(work, segment) {
    const spans = segment === PASSAGE && work.answer ? [work.answer] : [];
    const answers = spans.map((place) => ({ ...place, look: "suggested", isSelected: true }));
    return [...answers, ...mentions(work, segment)];
  },
  panel: (work, why) => [
    heading(work),
    row(decisions(work), selectionButton("Change", chooseAnswer, "c"), why),
  ],
  labels: ({ answer }, item) => ({
    answers: [{ text: slice(item.input.context, answer), answer_start: answer.start }],
  }),
};
