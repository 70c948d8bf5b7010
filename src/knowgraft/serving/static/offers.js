// After a correction, offer to do the same for the phrase in this text, and in all texts.

import { post } from "./api.js";
import { decide } from "./decisions.js";
import { button, byId, count, el, muted } from "./dom.js";
import { workOf } from "./drafts.js";
import { isOpen } from "./marks.js";
import { record } from "./records.js";
import { flawOf, items, openItem, session } from "./session.js";

const REQUEST = 100_000; // characters of text in one request

/**
 * Make the offer for the `words` of a `mark`, in the text with this `key`. `repeats(work)` gives the
 * ids of its undecided repeats there, and `applyHere(ids)` decides those. `node` is the decision
 * for all texts: null for "never", and undefined to offer none. `note` says what else happened.
 */
export function makeOffer(offer) {
  session.offer = offer;
  if (offer.node === undefined || !session.about.graphs.length) return;
  offer.counting = countPlaces(offer).catch((error) => (offer.failure = error.message));
  offer.counting.then(
    () => session.offer === offer && byId("offer")?.replaceWith(offerLine(workOf(openItem()))),
  );
}

/** Count the phrase's other places. Those that the person has decided, or checked, will stand. */
async function countPlaces(offer) {
  const found = { places: 0, texts: 0, standing: 0 };
  for (const batch of batches(items().filter((item) => !flawOf(item)))) {
    const { key, outputs } = await post("places", {
      phrase: offer.words,
      texts: batch.map(({ input }) => input.text),
    });
    if (session.offer !== offer) return;
    offer.phraseKey = key;
    batch.forEach((item, at) => tally(found, record("texts", item.key) ?? item, outputs[at], offer));
  }
  offer.found = found;
}

function tally(found, { key, work, isChecked }, places, offer) {
  const others = places.filter(({ start }) => key !== offer.key || start !== offer.mark.start);
  const isDecided = ({ start, end }) =>
    work?.marks.some((mark) => !isOpen(mark) && mark.start === start && mark.end === end);
  const changing = isChecked ? 0 : others.filter((place) => !isDecided(place)).length;
  found.places += changing;
  found.texts += changing > 0;
  found.standing += others.length - changing;
}

function* batches(all) {
  const most = Math.min(REQUEST, session.about.max_body_bytes / 8);
  let [batch, size] = [[], 0];
  for (const item of all) {
    if (batch.length && size + item.input.text.length > most) {
      yield batch;
      [batch, size] = [[], 0];
    }
    batch.push(item);
    size += item.input.text.length + 1;
  }
  yield batch;
}

async function applyEverywhere(offer) {
  await offer.counting;
  if (session.offer !== offer || !offer.found) return;
  const { words, node, found } = offer;
  decide([{ key: offer.phraseKey, phrase: words, node }], () => (session.offer = offer));
  const outcome = node ? `now means ${node.name}` : "is no longer marked";
  const where = found.places ? `${extent(found)}, and in later uploads` : "later uploads";
  const standing = found.standing ? ` Your answers in ${count(found.standing, "other place")} stand.` : "";
  session.offer = { note: `“${words}” ${outcome} in ${where}.${standing}` };
  session.draw();
}

const extent = ({ places, texts }) =>
  places ? `${count(places, "place")} in ${count(texts, "text")}` : "no other place yet";

function everywhereButton(offer) {
  if (offer.failure) return muted(offer.failure);
  const size = offer.found ? extent(offer.found) : "counting…";
  return button(`In all texts (${size})`, () => applyEverywhere(offer), { key: "e", disabled: !offer.found });
}

/** Return the line under the controls. It always takes its room, so that they never move. */
export function offerLine(work) {
  const { offer } = session;
  const line = (...content) => el("div", { id: "offer", class: "row chips", role: "status" }, ...content);
  const repeats = offer?.repeats?.(work) ?? [];
  if (!offer?.note && !offer?.counting && !repeats.length) {
    const decided = work.marks.filter((mark) => !isOpen(mark)).length;
    return line(
      work.marks.length > 0 &&
        el("span", { class: "muted progress" }, `${decided} of ${count(work.marks.length, "mark")} decided`),
    );
  }
  return line(
    el("span", {}, offer.note || `The same for “${offer.words}”?`),
    repeats.length > 0 &&
      button(`In this text (${repeats.length})`, () => offer.applyHere(repeats), { key: "s" }),
    offer.counting && everywhereButton(offer),
  );
}
