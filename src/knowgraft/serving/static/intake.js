// Decide what an upload would do: which of its texts are new, known, corrected or unusable.

import { count, shorten } from "./dom.js";
import { editor } from "./editors.js";
import { identified } from "./marks.js";
import { flawOf, isTagging, items, newKey, segments, session } from "./session.js";

const IDS_NAMED = 3;

/** Return a string that is equal for equal inputs. */
function wording(item) {
  const marked = session.about.roles.map((role) => [item.input[role].start, item.input[role].end]);
  return JSON.stringify([segments(item).map(({ text }) => text.trim()), marked]);
}

/** Equal inputs are one text, unless their files give them different ids. */
const isSame = (one, other) => one.id === other.id || !one.hasOwnId || !other.hasOwnId;

function asItem({ id, has_id, input, labels }, place, file) {
  const isChecked = labels !== null && (isTagging() || labels.answer !== null);
  const marks = identified(labels?.marks ?? []).map((mark) => ({ ...mark, status: "accepted" }));
  const work = isChecked ? { ...labels, marks, isWhole: true } : null;
  return { id: has_id ? `${id}` : `${file}:${place + 1}`, hasOwnId: has_id, file, input, work, isChecked };
}

/** Return an id that is not among the `taken` ones. */
function freeId(id, taken) {
  let free = id;
  for (let copy = 2; taken.has(free); copy++) free = `${id} (${copy})`;
  return free;
}

const answerOf = (item) =>
  item.isChecked && JSON.stringify(editor().labels(item.work, item), (_, value) => value || undefined);

/** Sort an upload's texts. A known text takes the file's answer if it has none, or if it `overwrites`. */
function sortOut(texts, file, overwrites) {
  const here = Map.groupBy(items(), wording);
  const [taken, matched] = [new Set(items().map(({ id }) => id)), new Set()];
  const kinds = {
    added: [],
    restored: [],
    conflicts: [],
    known: [],
    repeated: [],
    empty: [],
    long: [],
    sharingIds: [],
  };
  for (const item of texts.map((text, place) => asItem(text, place, file))) {
    const alike = here.get(wording(item)) ?? [];
    const fitting = alike.filter((other) => isSame(other, item));
    const free = fitting.filter((other) => !matched.has(other));
    const known = free.find(({ id }) => id === item.id) ?? free[0];
    matched.add(known ?? item);
    if (flawOf(item)) kinds[flawOf(item)].push(item);
    else if (known) sortKnown(known, item);
    else if (fitting.some(({ id }) => id === item.id || !item.hasOwnId)) kinds.repeated.push(item);
    else {
      if (!item.hasOwnId) item.id = freeId(item.id, taken);
      else if (taken.has(item.id)) kinds.sharingIds.push(item);
      taken.add(item.id);
      here.set(wording(item), [...alike, item]);
      kinds.added.push(Object.assign(item, { key: newKey() }));
    }
  }

  function sortKnown(known, item) {
    if (!item.isChecked || answerOf(known) === answerOf(item)) return kinds.known.push(item);
    if (known.work) kinds.conflicts.push(item);
    if (!known.work || overwrites)
      kinds.restored.push({ ...known, input: item.input, work: item.work, isChecked: true });
  }

  return kinds;
}

function named(listed) {
  const ids = listed.slice(0, IDS_NAMED).map(({ id }) => shorten(id, 40));
  return `${ids.join(", ")}${listed.length > IDS_NAMED ? " and more" : ""}`;
}

/** Describe an upload for `previewUpload`. Its value is the items to save, and the lines that tell of them. */
export function describeUpload(texts, file, overwrites) {
  const { added, restored, conflicts, known, repeated, empty, long, sharingIds } = sortOut(
    texts,
    file,
    overwrites,
  );
  const limit = session.about.max_text_length.toLocaleString("en");
  const line = (listed, words, namesThem) =>
    listed.length > 0 &&
    `${words}: ${count(listed.length, "text")}${namesThem ? ` (${named(listed)})` : ""}.`;
  const lines = [
    line(added, "New"),
    line(
      added.filter((item) => item.isChecked),
      "Of those, checked already in the file",
    ),
    line(restored, "Corrections restored from the file"),
    line(known, "Here already, and not added again"),
    line(
      conflicts,
      `Corrected differently here, where ${overwrites ? "the file’s answers replace yours" : "yours stand"}`,
      true,
    ),
    line(repeated, "Repeated in the file, and added once", true),
    line(empty, "Empty, and left out", true),
    line(long, `Over the ${limit} characters that this server reads, and left out`, true),
    line(sharingIds, "With an id that another text has too", true),
  ];
  const action = added.length
    ? `Add ${count(added.length, "text")}`
    : restored.length > 0 && "Restore corrections";
  return { lines, action, conflicts: conflicts.length, value: { changed: [...added, ...restored], lines } };
}
