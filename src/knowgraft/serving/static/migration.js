// Create the store's tables, and translate the saved work of older releases. No other code asks
// how old a record is.

import { identified } from "./marks.js";

export const VERSION = 2;

export function upgrade(transaction, oldVersion) {
  const create = (table) => transaction.db.createObjectStore(table, { keyPath: "key" });
  if (oldVersion < 1) create("texts");
  ["decisions", "terms", "summaries"].forEach(create);
  transaction.db.createObjectStore("replaced");
  const texts = transaction.objectStore("texts");
  texts.getAll().onsuccess = ({ target }) => target.result.forEach((old) => texts.put(fromVersion1(old)));
}

/** Version 1 saved every mark of a begun text, and gave a row's number as its id if it had none. */
function fromVersion1({ key, id, input, work, isChecked }) {
  return {
    key,
    revision: `first-${key}`,
    id: `${id ?? `pasted-${key}`}`,
    hasOwnId: typeof id === "string",
    file: null,
    input,
    work: work && { ...work, marks: identified(work.marks), isWhole: true },
    isChecked,
  };
}
