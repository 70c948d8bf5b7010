// Make changes that can be undone. Each tab undoes its own, and never another tab's.

import { button, count } from "./dom.js";
import { isOpen, reverted } from "./marks.js";
import { clearMessages, showNotice } from "./messages.js";
import { record, write } from "./records.js";
import { isTagging, session } from "./session.js";

const steps = [];

/** Save some {table, key, after} as one step. `onUndo` restores anything else that it changed. */
export function commit(changes, onUndo) {
  const { view, key, selected } = session;
  clearMessages();
  steps.push({ changes: write(changes), shown: { view, key, selected }, onUndo });
}

export const canUndo = () => steps.length > 0;
export const forgetSteps = () => steps.splice(0);
export const undoButton = () => button("Undo", undo, { key: "u", class: "quiet", disabled: !canUndo() });

function undo() {
  const { changes, shown, onUndo } = steps.pop();
  const undoings = changes.map(undoing).filter(Boolean);
  write(undoings);
  clearMessages();
  const left = changes.length - undoings.length;
  if (left) showNotice(`Undo left ${count(left, "item")} alone, which another tab has changed since.`);
  Object.assign(session, shown, { offer: null, failure: null });
  onUndo?.();
  session.draw();
}

const content = (one) => JSON.stringify(one && { ...one, revision: null });

/** Return the change that undoes one, or null if the record has changed too much since. */
function undoing({ table, key, before, after }) {
  const current = record(table, key);
  if (content(current) === content(after)) return { table, key, after: before };
  if (table !== "texts" || !isTagging() || !before || !after?.work || !current?.work) return null;
  const marks = reverted(current.work.marks, before.work?.marks ?? [], after.work.marks);
  const isChecked = before.isChecked && current.isChecked && !marks.some(isOpen);
  const work = { ...current.work, marks, isWhole: Boolean(before.work?.isWhole) };
  return { table, key, after: { ...current, work, isChecked } };
}
