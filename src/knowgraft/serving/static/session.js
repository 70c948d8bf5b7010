// The page's state: the texts, which one is open, and every change to them.
//
// An item is {key, id, input, work, isChecked}. `work` is the server's draft with the person's
// changes, and is null until the first one. So an untouched text is predicted again
// after a reload, and gets the answer of a model that was trained in the meantime.

import { ask } from "./api.js";
import { clearMessages, showNotice, showProblem } from "./messages.js";
import { openStore } from "./store.js";

export const session = { about: null, items: [], item: null, failure: null, selected: null };

const drafts = new Map();
const history = [];
let store, storeName, draw;

export async function start(about, onChange) {
  storeName = ["knowgraft", location.pathname, about.task, ...about.fields, ...about.graphs].join("|");
  [session.about, draw] = [about, onChange];
  store = await openStore(storeName, reload);
  await reload();
}

async function reload() {
  const key = session.item?.key ?? Number(localStorage.getItem(storeName));
  session.items = await store.all();
  history.length = 0;
  open(session.items.find((item) => item.key === key) ?? session.items[0]);
}

/** Return the open text's current answer, or nothing while the server is working on it. */
export const work = () => session.item && (session.item.work ?? drafts.get(session.item.key));

export async function open(item) {
  Object.assign(session, { item, failure: null, selected: null });
  if (item) localStorage.setItem(storeName, item.key);
  draw();
  if (!item) return;
  if (!work()) {
    const failure = await fetchDraft(item).catch((error) => error.message);
    if (session.item !== item) return;
    session.failure = failure;
    draw();
  }
  // The next answer is fetched ahead. If that fails, it is tried again and shown when it is opened.
  const next = session.items[session.items.indexOf(item) + 1];
  if (next && !next.work && !drafts.has(next.key)) fetchDraft(next).catch(() => {});
}

async function fetchDraft(item) {
  const draft = await ask("draft", item.input);
  drafts.set(item.key, { ...draft, suggested: draft.answer });
}

export function select(place) {
  session.selected = place;
  draw();
}

export async function add(items) {
  const added = await store.add(items);
  session.items = [...session.items, ...added];
  open(added.find((item) => !item.isChecked) ?? added[0]);
}

/** Apply `edit` to the open text's work. It returns whether the text now counts as checked. */
export function change(edit) {
  const { item, selected } = session;
  clearMessages();
  history.push({ before: structuredClone(item), selected });
  item.work = structuredClone(work());
  item.isChecked = edit(item.work);
  save(store.put(item));
  draw();
}

export function remove() {
  const { item, items } = session;
  history.push({ before: item, selected: null });
  session.items = items.filter((other) => other !== item);
  save(store.remove(item));
  open(session.items[items.indexOf(item)] ?? session.items.at(-1));
}

export const canUndo = () => history.length > 0;

export function undo() {
  const { before, selected } = history.pop();
  const others = session.items.filter((item) => item.key !== before.key);
  session.items = [...others, before].sort((one, other) => one.key - other.key);
  save(store.put(before));
  open(before);
  select(selected);
}

export async function removeAll() {
  await store.clear();
  await reload();
}

/** Open the next unchecked text, wrapping around. With none left, this one stays open. */
export function openNextUnchecked() {
  const { items, item } = session;
  const place = items.indexOf(item);
  const next = [...items.slice(place + 1), ...items.slice(0, place)].find((one) => !one.isChecked);
  if (next) open(next);
  else if (items.length > 1) showNotice("Every text is checked. Download the corrections to train on them.");
}

function save(writing) {
  writing.catch((error) => showProblem(error.message));
}
