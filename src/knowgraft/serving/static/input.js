// Add texts that are pasted or uploaded.

import { upload } from "./api.js";
import { chooseOccurrence } from "./dialogs.js";
import { byId, count, el, fill } from "./dom.js";
import { clearMessages, showNotice, showProblem } from "./messages.js";
import { length, occurrences, slice } from "./offsets.js";
import { add, session } from "./session.js";

const TITLES = { text_pair: "Second text", context: "Passage" };
export const titleOf = (field) => TITLES[field] ?? field[0].toUpperCase() + field.slice(1);
const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumSignificantDigits: 3 })} MB`;

export function setUpAdding() {
  const { about } = session;
  fill(byId("fields"), about.fields.map(fieldBox));
  fill(byId("submit"), about.task === "tagging" ? "Find concepts" : "Get the answer");
  fill(
    byId("upload-limits"),
    `Text, CSV, Excel, JSON and whatever else knowgraft reads: up to ${megabytes(about.max_upload_bytes)} `,
    `and ${count(about.max_upload_texts, "text")}. The boxes below are needed only where a guess is wrong.`,
  );
  const form = byId("paste");
  form.addEventListener("submit", addPasted);
  form.addEventListener("input", () => fill(byId("length"), tooLong()));
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  byId("file").addEventListener("change", ({ target }) => target.files[0] && addFile(target.files[0]));
}

function fieldBox(name, place) {
  const isSpan = session.about.roles.includes(name);
  const hint = isSpan ? ", as it stands in the text" : name === "choices" && ", one on each line";
  const box = el("textarea", { name, rows: isSpan ? 1 : 3, dir: "auto", "data-key": !place && "t" });
  return el("label", {}, titleOf(name), hint, box);
}

const boxes = () => [...byId("fields").querySelectorAll("textarea")];

function tooLong() {
  const [size, limit] = [length(boxes().map((box) => box.value).join("")), session.about.max_text_length];
  return size > limit && `This has ${count(size, "character")}, and the server reads up to ${limit.toLocaleString("en")}.`;
}

async function addPasted(event) {
  event.preventDefault();
  const blank = boxes().find((box) => !box.value.trim());
  if (blank) return showProblem(`“${titleOf(blank.name)}” is empty. Type or paste something first.`);
  if (tooLong()) return showProblem(tooLong(), "Split it, or serve with more --max-text-length.");
  const input = Object.fromEntries(boxes().map((box) => [box.name, box.value]));
  input.choices &&= input.choices.split("\n").map((line) => line.trim()).filter(Boolean);
  if (input.choices?.length < 2) return showProblem("Give two or more choices, one on each line.");
  for (const role of session.about.roles) {
    input[role] = await locate(input.text, input[role], role);
    if (!input[role]) return;
  }
  clearMessages();
  await add([{ id: null, input, work: null, isChecked: false }]);
  byId("paste").reset();
  showWork();
}

/** Return the span of some words. If they occur more than once, ask which is meant. */
async function locate(text, words, role) {
  const places = occurrences(text, words);
  if (!places.length) return showProblem(`The ${role} “${words.trim()}” is not in the text.`);
  const place = places[1] ? await chooseOccurrence(text, `Which is the ${role}?`, words) : places[0];
  return place && { ...place, text: slice(text, place) };
}

async function addFile(file) {
  const limit = session.about.max_upload_bytes;
  try {
    if (file.size > limit) {
      throw new Error(`The file is over ${megabytes(limit)}. Split it, or serve with more --max-upload-bytes.`);
    }
    showNotice(`Reading ${file.name}…`);
    const { texts, notes } = await upload(file, Object.fromEntries(new FormData(byId("reading"))));
    await add(texts.map(asItem));
    showNotice(`${count(texts.length, "text")} added from ${file.name}.`, ...notes);
    byId("adding").open = false;
    showWork();
  } catch (error) {
    showProblem(error.message);
    if (error.status === 422) byId("reading").closest("details").open = true;
  } finally {
    byId("file").value = ""; // so that the same file can be chosen again
  }
}

function asItem({ id, input, labels }) {
  for (const mark of labels?.marks ?? []) mark.status = "accepted";
  const isChecked = labels !== null && (session.about.task === "tagging" || labels.answer !== null);
  return { id, input, work: isChecked ? labels : null, isChecked };
}

/** Move the focus out of the text box, so that single-key shortcuts work. */
function showWork() {
  document.activeElement.blur();
  byId("work").scrollIntoView({ block: "nearest" });
}
