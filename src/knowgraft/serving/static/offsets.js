// Offsets in a text. The server and `train` count code points, but JavaScript counts UTF-16 units.

export const length = (text) => [...text].length;
export const slice = (text, { start, end }) => [...text].slice(start, end).join("");

// Scripts that put no spaces between words are left out: there, any cut may be a word's edge.
const SPACELESS =
  /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}ー]/u;
const isLetter = (sign = "") => /[\p{L}\p{N}\p{Mc}\u0300-\u036f]/u.test(sign) && !SPACELESS.test(sign);
const isInsideWord = (letters, at) => isLetter(letters[at - 1]) && isLetter(letters[at]);

/** Trim a span, and widen it to whole words. Return null if nothing is left. */
function snapToWords(text, start, end) {
  const letters = [...text];
  while (start < end && /\s/.test(letters[start])) start++;
  while (start < end && /\s/.test(letters[end - 1])) end--;
  if (start === end) return null;
  while (isInsideWord(letters, start)) start--;
  while (isInsideWord(letters, end)) end++;
  return { start, end };
}

/** Return the span selected in an element's text. The selection may run past the element. */
export function selectedIn(element) {
  const selection = getSelection();
  if (selection.isCollapsed || !selection.getRangeAt(0).intersectsNode(element)) return null;
  const { startContainer, startOffset, endContainer, endOffset } = selection.getRangeAt(0);
  const lengthUpTo = (node, offset, whenOutside) => {
    if (!element.contains(node)) return whenOutside;
    const before = new Range();
    before.setStart(element, 0);
    before.setEnd(node, offset);
    return length(before.toString());
  };
  const text = element.textContent;
  const start = lengthUpTo(startContainer, startOffset, 0);
  return snapToWords(text, start, lengthUpTo(endContainer, endOffset, length(text)));
}

/** Return the spans of all whole-word matches, ignoring case and the amount of space. */
export function occurrences(text, words) {
  if (!words.trim()) return [];
  const pattern = words
    .trim()
    .replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")
    .replace(/\s+/g, "\\s+");
  const [letters, found] = [[...text], []];
  let [units, start] = [0, 0];
  for (const match of text.matchAll(new RegExp(pattern, "giu"))) {
    start += length(text.slice(units, match.index));
    units = match.index;
    const end = start + length(match[0]);
    if (!isInsideWord(letters, start) && !isInsideWord(letters, end)) found.push({ start, end });
  }
  return found;
}
