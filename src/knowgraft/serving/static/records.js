// The saved records, held in memory: texts, decisions and terms. Each has a `key` and a `revision`,
// and is never changed in place.

import { clearMessages, showProblem } from "./messages.js";
import { openStore } from "./store.js";

const TAB = crypto.getRandomValues(new Uint32Array(2)).join(".");
const tables = { texts: new Map(), decisions: new Map(), terms: new Map() };
const sorted = new Map();
let revisions = 0;
let onElsewhere;

export let store;

/** Load the records. `onChange` is called when they change by any way but `write`. */
export async function openRecords(name, onChange) {
  onElsewhere = onChange;
  const onBlocked = () =>
    showProblem("Close the other tabs of this page. Your saved work will then open here.");
  store = await openStore(name, {
    onElsewhere: (places) => (places ? refresh(places) : reload()),
    onBlocked,
  });
  clearMessages();
  await load();
}

export const record = (table, key) => tables[table].get(key);

/** Return a table's records by their keys' order. It is the same array until the table changes. */
export function records(table) {
  if (!sorted.has(table))
    sorted.set(
      table,
      [...tables[table].values()].sort((a, b) => (a.key < b.key ? -1 : 1)),
    );
  return sorted.get(table);
}

/** Apply some {table, key, after}, where no `after` removes. Return them, each with its `before`. */
export function write(wanted) {
  const changes = wanted.map(({ table, key, after }) => ({
    table,
    key,
    before: record(table, key),
    after: after && { ...after, key, revision: `${TAB}.${++revisions}` },
  }));
  for (const { table, key, after } of changes) hold(table, key, after);
  store.replace(changes).catch((error) => {
    if (error?.name !== "ConstraintError") {
      return showProblem(`This browser could not save that (${error?.name}). Download your work now.`);
    }
    showProblem("Another tab changed this at the same time. Its change was kept, and is shown here.");
    return refresh(changes);
  });
  return changes;
}

export async function removeAll() {
  await store.clear();
  await reload();
}

function hold(table, key, value) {
  if (value) tables[table].set(key, value);
  else tables[table].delete(key);
  sorted.delete(table);
}

async function load() {
  for (const table of Object.keys(tables)) {
    tables[table] = new Map((await store.all(table)).map((one) => [one.key, one]));
    sorted.delete(table);
  }
}

async function reload() {
  await load();
  onElsewhere();
}

async function refresh(places) {
  const held = places.map(({ table, key }) => record(table, key));
  const stored = await store.read(places);
  places.forEach(({ table, key }, at) => {
    if (record(table, key) === held[at]) hold(table, key, stored[at]); // else this tab wrote meanwhile
  });
  onElsewhere();
}
