// Download the checked texts as a file that `train` reads, and the decisions as `--decisions` takes them.

import { post } from "./api.js";
import { decisions } from "./decisions.js";
import { count, el } from "./dom.js";
import { editor } from "./editors.js";
import { showNotice, showProblem } from "./messages.js";
import { items, session } from "./session.js";

const [CORRECTIONS, DECISIONS] = ["corrections.jsonl", "decisions.csv"];
const REQUEST = 1000; // rows

function saveFile(name, parts, type) {
  const href = URL.createObjectURL(new Blob(parts, { type }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Save rows as CSV. The server writes it, so that a spreadsheet reads no cell as a formula. */
export async function saveTable(name, rows) {
  const parts = ["\ufeff"]; // tells Excel that it is UTF-8
  for (let start = 0; start < rows.length; start += REQUEST) {
    parts.push((await post("csv", { rows: rows.slice(start, start + REQUEST), header: start === 0 })).text);
  }
  saveFile(name, parts, "text/csv");
}

function trainingCommand() {
  const { task, graphs, labels_are_nodes } = session.about;
  const flags = [`--task ${task}`, graphs.length && "--graph GRAPH", labels_are_nodes && "--labels all"];
  return `knowgraft train ${CORRECTIONS} ${flags.filter(Boolean).join(" ")} --out MODEL`;
}

export function downloadCorrections() {
  const checked = items().filter((item) => item.isChecked);
  const begun = items().filter((item) => item.work && !item.isChecked).length;
  const leftOut = begun > 0 && `Left out: ${count(begun, "text")} that you began but did not finish.`;
  if (!checked.length)
    return showProblem("No text is checked yet, so there is nothing to download.", leftOut);
  const line = (item) =>
    `${JSON.stringify({ id: item.id, ...item.input, ...editor().labels(item.work, item) })}\n`;
  saveFile(CORRECTIONS, checked.map(line), "application/jsonl");
  const saved = `${CORRECTIONS} has ${count(checked.length, "checked text")}. To train on it:`;
  showNotice(saved, el("code", {}, trainingCommand()), leftOut);
}

/** Return a node's id, with its name if the id alone would be read as yes or no. */
const asDecision = ({ id, name }) => (["yes", "no"].includes(id) ? `${id} (${name})` : id);

export async function downloadDecisions() {
  const rows = decisions().map(({ phrase, node }) => ({
    phrase,
    decision: node ? asDecision(node) : "no",
    name: node?.name ?? "",
  }));
  await saveTable(DECISIONS, rows);
  const command = `knowgraft link --graph GRAPH DATA --decisions ${DECISIONS}`;
  showNotice(
    `${DECISIONS} has ${count(rows.length, "decision")}. To apply them to any texts:`,
    el("code", {}, command),
  );
}
