// A text's marks: their identities, and how a person's marks combine with the server's draft.
//
// A mark's `status` is accepted, rejected, or missing until decided. Its `statuses` are what the
// text asserts of it, such as that it is negated. `is_decided` says that a decision on its phrase
// gave it, and `isOwn` that the person added it.

/** What a text may assert of a mention, each with its name on the page and its key. */
export const STATUSES = {
  negated: { title: "Negated", key: "g" },
  uncertain: { title: "Uncertain", key: "y" },
  hypothetical: { title: "Hypothetical", key: "i" },
  historical: { title: "In the past", key: "h" },
  other_person: { title: "Other person", key: "o" },
};

export const statusesOf = (mark) => Object.keys(STATUSES).filter((name) => mark.statuses?.[name]);
export const inWords = (status) => STATUSES[status].title.toLowerCase();
export const isOpen = (mark) => !mark.status;
export const samePlace = (one, other) => one.start === other.start && one.end === other.end;
export const inTextOrder = (marks) => marks.toSorted((a, b) => a.start - b.start || b.end - a.end);
const placeOf = ({ start, end }) => `${start}-${end}`;

/** Give each mark an id that is the same in every tab, and that no correction changes. */
export function identified(marks) {
  const seen = new Map();
  return marks.map((mark) => {
    const place = `${mark.segment}:${placeOf(mark)}`;
    seen.set(place, (seen.get(place) ?? 0) + 1);
    return { ...mark, id: `${place}:${seen.get(place)}` };
  });
}

/**
 * Return the marks of an unchecked text. What the person decided stands, and their undecided
 * marks give way to decisions on phrases. The draft gives the rest, unless the work `isWhole`.
 */
export function combined(work, draft) {
  const decided = new Set(draft.decided.map(placeOf));
  const kept = (work?.marks ?? []).filter((mark) => !isOpen(mark) || !decided.has(placeOf(mark)));
  const taken = new Set(kept.map(placeOf));
  const offered = draft.marks
    .filter((mark) => !taken.has(placeOf(mark)) && (mark.is_decided || !work?.isWhole))
    .map((mark) => (mark.is_decided ? { ...mark, status: "accepted" } : mark));
  return inTextOrder([...kept, ...offered]);
}

/** Return the marks to save of an unfinished text: those at the places that the person touched. */
export function touched(marks) {
  const places = new Set(marks.filter((m) => m.isOwn || (m.status && !m.is_decided)).map(placeOf));
  return marks.filter((mark) => places.has(placeOf(mark)));
}

/** Undo the change from `before` to `after` in the `current` marks, and keep all later changes. */
export function reverted(current, before, after) {
  const [was, became] = [before, after].map((marks) => new Map(marks.map((mark) => [mark.id, mark])));
  const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
  function revert(mark) {
    if (!isSame(mark, became.get(mark.id))) return [mark];
    return was.has(mark.id) ? [was.get(mark.id)] : [];
  }
  return inTextOrder(current.flatMap(revert));
}
