// The view that maps a column of terms to concepts, with the candidates of `lookup`.
//
// The one record is {key, file, rows}, where a row is {id, text}. A choice is saved as a decision.

import { get, post } from "./api.js";
import { decisions } from "./decisions.js";
import { button, byId, count, el, fileButton, fill, muted, row, warning } from "./dom.js";
import { downloadDecisions, saveTable } from "./download.js";
import { commit, undoButton } from "./history.js";
import { sendsOnCtrlEnter } from "./keys.js";
import { showNotice, showProblem } from "./messages.js";
import { decisionFor, makeQueue } from "./queue.js";
import { record } from "./records.js";
import { session } from "./session.js";
import { previewUpload } from "./upload.js";

const KEY = "column";
const drawQueue = makeQueue({ label: "Terms", never: "No concept", details });

/** The last look-up: {column, done, total}, and when it ends, `entries` and `byTerm`, or `failure`. */
let found = null;

export function setUpTerms() {
  const form = byId("paste-terms");
  fill(byId("terms-file"), fileButton("Upload a column", addFile));
  form.addEventListener("submit", addPasted);
  for (const change of ["input", "focusout"]) form.addEventListener(change, () => fill(byId("terms-hint")));
  sendsOnCtrlEnter(form);
}

function addPasted(event) {
  event.preventDefault();
  const box = event.target.elements.terms;
  if (!box.value.trim()) return showProblem("Type or paste some terms first.");
  // Blank lines keep their rows, so that the mapping lines up with the column that was copied.
  const lines = box.value.replace(/\n$/, "").split("\n");
  event.target.reset();
  // After Ctrl+Enter the focus stays in the box, so that whoever types on decides no term.
  if (event.submitter) document.activeElement.blur();
  else fill(byId("terms-hint"), "Press Esc to decide the terms by keyboard.");
  setColumn(
    null,
    lines.map((text, at) => ({ id: `${at + 1}`, text })),
  );
}

async function addFile(file) {
  const describe = ({ texts }) => ({
    lines: [
      `${count(texts.length, "term")} will be looked up.`,
      record("terms", KEY) && "They replace the terms here. Your decisions stay.",
    ],
    action: `Map ${count(texts.length, "term")}`,
    value: texts.map(({ id, has_id, input }, at) => ({ id: `${has_id ? id : at + 1}`, text: input.text })),
  });
  const rows = await previewUpload(file, { areTerms: true, describe });
  if (rows) setColumn(file.name, rows);
}

function setColumn(file, rows) {
  commit([{ table: "terms", key: KEY, after: { file, rows } }]);
  session.draw();
}

async function lookUp(column) {
  const counts = new Map();
  for (const term of column.rows.map(({ text }) => text.trim()).filter(Boolean))
    counts.set(term, (counts.get(term) ?? 0) + 1);
  const [terms, byTerm, size] = [[...counts.keys()], new Map(), session.about.max_inputs];
  const search = (found = { column, done: 0, total: terms.length });
  if (!byId("paste-terms").contains(document.activeElement)) byId("adding-terms").open = false;
  try {
    while (search.done < terms.length && found === search) {
      const batch = terms.slice(search.done, search.done + size);
      const { outputs } = await post("lookup", { terms: batch });
      batch.forEach((term, at) => byTerm.set(term, outputs[at]));
      search.done += batch.length;
      if (search.done < terms.length) session.draw();
    }
    Object.assign(search, { byTerm, entries: entriesOf(byTerm, counts) });
  } catch (error) {
    search.failure = error.message;
  }
  session.draw();
}

function tryAgain() {
  found = null;
  session.draw();
}

/** Return an entry for each phrase, with the doubtful and then the frequent first. */
function entriesOf(byTerm, counts) {
  const entries = new Map();
  for (const [phrase, { key, candidates, is_sure: isSure, is_rejected: isRejected, negated }] of byTerm) {
    const isProposed = candidates.length > 0 && !candidates[0].is_weak && !isRejected;
    if (!entries.has(key))
      entries.set(key, { key, phrase, count: 0, candidates, isProposed, isSure, isRejected, negated });
    entries.get(key).count += counts.get(phrase);
  }
  const isSettled = (entry) => entry.isSure || entry.isRejected;
  return [...entries.values()].sort(
    (one, other) => isSettled(one) - isSettled(other) || other.count - one.count,
  );
}

const remark = (words) => el("p", { class: "muted" }, words);

function details({ candidates, negated, isProposed, isSure, isRejected }) {
  if (isRejected) return remark("The server’s decisions give this term no concept, unless you choose one.");
  if (negated) return warning("This term denies the concept below. The mapping marks it as negated.");
  if (isSure) return remark("The first is a sure match, and is mapped unless you choose otherwise.");
  return (
    !isProposed &&
    warning(
      candidates.length
        ? "No concept fits this term well. Search with other words."
        : "Nothing fits this term.",
    )
  );
}

export function drawTerms() {
  const column = record("terms", KEY);
  if (!column) {
    found = null;
    byId("adding-terms").open = true;
    return fill(byId("terms"));
  }
  if (found?.column.revision !== column.revision) lookUp(column);
  const { entries, failure, done, total } = found;
  const left = entries?.filter((entry) => !entry.isSure && !decisionFor(entry)).length;
  fill(
    byId("terms"),
    row(
      el("h2", {}, column.file ?? "Pasted terms"),
      entries && muted(`${count(entries.length, "distinct term")}, ${left.toLocaleString("en")} to decide`),
      decisions().length > 0 && button("Download decisions", downloadDecisions, { class: "quiet apart" }),
    ),
    failure && [warning(failure), row(button("Try again", tryAgain), undoButton())],
    !entries &&
      !failure &&
      el("p", { class: "working", role: "status" }, `Looking up terms: ${done} of ${total}…`),
    entries && drawQueue(entries),
  );
}

/**
 * Return the decision on each entry's key, with its node as the graph now has it, since a choice can
 * outlive a release of the graph. One whose node is gone has `isLost`.
 */
async function currentDecisions(entries) {
  const [byKey, nodes] = [new Map(entries.map((entry) => [entry.key, decisionFor(entry)])), new Map()];
  for (const [key, decision] of byKey) {
    const id = decision?.node?.id;
    if (id === undefined) continue;
    if (!nodes.has(id)) nodes.set(id, await get("node", { id }).catch(nullIfMissing));
    byKey.set(key, { node: nodes.get(id), isLost: !nodes.get(id) });
  }
  return byKey;
}

function nullIfMissing(error) {
  if (error.status !== 404) throw error;
  return null;
}

/** Return a row of the mapping. Only a decision or a sure match fills `concept`. */
function mapped({ id, text }, byTerm, decided) {
  const { key, candidates = [], is_sure, negated = false } = byTerm.get(text.trim()) ?? {};
  const [decision, first] = [decided.get(key), candidates[0]];
  const node = decision ? decision.node : is_sure && first;
  const state = decision ? (decision.isLost ? "undecided" : "decided") : is_sure ? "sure" : "undecided";
  const [concept, name] = node ? [node.id, node.name] : ["", ""];
  return {
    id,
    term: text,
    concept,
    name,
    negated,
    state,
    proposed: first?.id ?? "",
    confidence: first?.score ?? "",
  };
}

export async function downloadMapping() {
  if (!found?.entries) return showProblem("The terms have not been looked up yet.");
  const { column, byTerm, entries } = found;
  const decided = await currentDecisions(entries);
  const rows = column.rows.map((one) => mapped(one, byTerm, decided));
  await saveTable("mapping.csv", rows);
  const left = rows.filter(({ term, state }) => term.trim() && state === "undecided").length;
  const lost = entries.filter(({ key }) => decided.get(key)?.isLost).map(({ phrase }) => `“${phrase}”`);
  showNotice(
    `mapping.csv has ${count(rows.length, "row")}.`,
    left > 0 && `Undecided, and so with no concept: ${count(left, "row")}.`,
    lost.length > 0 && `The graph no longer has the concept that you chose for ${lost.join(", ")}.`,
  );
}
