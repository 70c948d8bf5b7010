// Add texts that are pasted or uploaded.

import { chooseOccurrence } from "./dialogs.js";
import { byId, count, el, fileButton, fill } from "./dom.js";
import { clearFilter } from "./filter.js";
import { describeUpload } from "./intake.js";
import { sendsOnCtrlEnter } from "./keys.js";
import { showNotice, showProblem } from "./messages.js";
import { length, occurrences, slice } from "./offsets.js";
import { items, newKey, session } from "./session.js";
import { save } from "./texts.js";
import { previewUpload } from "./upload.js";

const TITLES = { text_pair: "Second text", context: "Passage" };
export const titleOf = (field) => TITLES[field] ?? field[0].toUpperCase() + field.slice(1);

export function setUpAdding() {
  const { about } = session;
  const form = byId("paste");
  fill(byId("fields"), about.fields.map(fieldBox));
  fill(byId("submit"), about.task === "tagging" ? "Find concepts" : "Get the answer");
  fill(byId("texts-file"), fileButton("Upload a file", addFile));
  form.addEventListener("submit", addPasted);
  form.addEventListener("input", () => fill(byId("hint"), tooLong()));
  form.addEventListener("focusout", () => fill(byId("hint"), tooLong()));
  sendsOnCtrlEnter(form);
}

function fieldBox(name, place) {
  const isSpan = session.about.roles.includes(name);
  const hint = isSpan ? ", as it stands in the text" : name === "choices" && ", one on each line";
  const box = el("textarea", { name, rows: isSpan ? 1 : 3, dir: "auto", "data-key": !place && "t" });
  return el("label", {}, titleOf(name), hint, box);
}

const boxes = () => [...byId("fields").querySelectorAll("textarea")];

function tooLong() {
  const [size, limit] = [
    length(
      boxes()
        .map((box) => box.value)
        .join(""),
    ),
    session.about.max_text_length,
  ];
  return (
    size > limit &&
    `This has ${count(size, "character")}, and the server reads up to ${limit.toLocaleString("en")}.`
  );
}

async function addPasted(event) {
  event.preventDefault();
  const blank = boxes().find((box) => !box.value.trim());
  if (blank) return showProblem(`“${titleOf(blank.name)}” is empty. Type or paste something first.`);
  if (tooLong()) return showProblem(tooLong(), "Split it into shorter texts.");
  const input = Object.fromEntries(boxes().map((box) => [box.name, box.value]));
  input.choices &&= input.choices
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  if (input.choices?.length < 2) return showProblem("Give two or more choices, one on each line.");
  for (const role of session.about.roles) {
    input[role] = await locate(input.text, input[role], role);
    if (!input[role]) return;
  }
  byId("paste").reset();
  add([{ key: newKey(), id: pastedId(), hasOwnId: false, file: null, input, work: null, isChecked: false }]);
  if (event.submitter) return showWork();
  // After Ctrl+Enter the focus stays in a box, so that whoever types on presses no shortcut.
  boxes()[0].focus();
  fill(byId("hint"), "Press Esc to correct the answer by keyboard.");
}

function pastedId() {
  const number = ({ id }) => Number(/^pasted-(\d+)$/.exec(id)?.[1] ?? 0);
  return `pasted-${items().reduce((highest, item) => Math.max(highest, number(item)), 0) + 1}`;
}

/** Return the span of some words. If they occur more than once, ask which is meant. */
async function locate(text, words, role) {
  const places = occurrences(text, words);
  if (!places.length) return showProblem(`The ${role} “${words.trim()}” is not in the text.`);
  const place = places[1] ? await chooseOccurrence(text, `Which is the ${role}?`, words) : places[0];
  return place && { ...place, text: slice(text, place) };
}

async function addFile(file) {
  const describe = ({ texts }, overwrites) => describeUpload(texts, file.name, overwrites);
  const upload = await previewUpload(file, { describe });
  if (!upload?.changed.length) return;
  byId("adding").open = false;
  add(upload.changed);
  showNotice([`${file.name} was read.`, ...upload.lines].filter(Boolean).join(" "));
  showWork();
}

function add(added) {
  clearFilter();
  save(added);
}

/** Move the focus out of the form, so that single-key shortcuts work. */
function showWork() {
  document.activeElement.blur();
  byId("work").scrollIntoView({ block: "nearest" });
}
