// Download the checked texts as a file that `train` reads.

import { count, el } from "./dom.js";
import { editor } from "./editors.js";
import { showNotice, showProblem } from "./messages.js";
import { session } from "./session.js";

const NAME = "corrections.jsonl";

function record(item) {
  return { id: `${item.id ?? `pasted-${item.key}`}`, ...item.input, ...editor().labels(item.work, item) };
}

function command() {
  const { task, graphs, labels_are_nodes } = session.about;
  const flags = [`--task ${task}`, graphs.length && "--graph GRAPH", labels_are_nodes && "--labels all"];
  return `knowgraft train ${NAME} ${flags.filter(Boolean).join(" ")} --out MODEL`;
}

export function download() {
  const checked = session.items.filter((item) => item.isChecked);
  const begun = session.items.filter((item) => item.work && !item.isChecked).length;
  const leftOut = begun > 0 && `Left out: ${count(begun, "text")} that you began but did not finish.`;
  if (!checked.length) return showProblem("No text is checked yet, so there is nothing to download.", leftOut);
  const lines = checked.map((item) => `${JSON.stringify(record(item))}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  el("a", { href, download: NAME }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  const saved = `${NAME} has ${count(checked.length, "checked text")}. To train on it:`;
  showNotice(saved, el("code", {}, command()), leftOut);
}
