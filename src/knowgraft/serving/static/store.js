// Store the page's records in the browser's IndexedDB, and tell the other tabs what was written.

import { upgrade, VERSION } from "./migration.js";

const finished = (request, event) =>
  new Promise((resolve, reject) => {
    request.addEventListener(event, () => resolve(request.result));
    request.onabort = () => reject(request.error);
    if (event === "success") request.onerror = request.onabort;
  });

/**
 * Open the store. `onElsewhere` gets the {table, key} of each record that another tab wrote, or
 * null if it removed everything. `onBlocked` is called while a tab of an older release is open.
 */
export async function openStore(name, { onElsewhere, onBlocked }) {
  const opening = indexedDB.open(name, VERSION);
  opening.onupgradeneeded = ({ oldVersion }) => upgrade(opening.transaction, oldVersion);
  opening.onblocked = onBlocked;
  const database = await finished(opening, "success");
  database.onversionchange = () => location.reload(); // another tab has a newer release
  const tabs = new BroadcastChannel(name);
  tabs.onmessage = ({ data }) => onElsewhere(data);

  /** It must commit by itself: after `commit()`, Firefox would keep a write in which a part failed. */
  function write(tables, change) {
    const transaction = database.transaction(tables, "readwrite");
    change((table) => transaction.objectStore(table));
    return finished(transaction, "complete");
  }

  const everyTable = [...database.objectStoreNames];
  const reading = (table) => database.transaction(table).objectStore(table);

  return {
    all: (table) => finished(reading(table).getAll(), "success"),

    read(places) {
      const transaction = database.transaction(everyTable);
      const requests = places.map(({ table, key }) => transaction.objectStore(table).get(key));
      return finished(transaction, "complete").then(() => requests.map((request) => request.result));
    },

    /**
     * Write all of some {table, key, before, after}, or none. A revision can be replaced only once,
     * so this fails with a ConstraintError if another tab has changed a record since `before`.
     */
    async replace(changes) {
      const askFirst = (event) => event.preventDefault(); // leaving now would lose the change
      addEventListener("beforeunload", askFirst);
      await write(everyTable, (open) => {
        for (const { table, key, before, after } of changes) {
          if (before) open("replaced").add(true, before.revision);
          if (after) open(table).put(after);
          else open(table).delete(key);
        }
      }).finally(() => removeEventListener("beforeunload", askFirst));
      tabs.postMessage(changes.map(({ table, key }) => ({ table, key })));
    },

    /** Keep records that can be made again, and that no other tab needs to hear of. */
    cache: (table, records) => write(table, (open) => records.forEach((one) => open(table).put(one))),

    async clear() {
      await write(everyTable, (open) => everyTable.forEach((table) => open(table).clear()));
      tabs.postMessage(null);
    },
  };
}
