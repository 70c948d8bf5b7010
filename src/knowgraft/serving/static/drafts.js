// The server's answers. Those of the texts that were opened are held whole. For the list, a summary
// of each is saved.

import { post } from "./api.js";
import { decisionRows, decisionsVersion } from "./decisions.js";
import { combined, identified, statusesOf } from "./marks.js";
import { store } from "./records.js";
import { flawOf, isTagging, items, segments, session } from "./session.js";

const BATCH = { texts: 64, characters: 30_000 }; // so that the open text never waits for long

const drafts = new Map();
const fetching = new Map();
const ofWork = new WeakMap();
let summaries = new Map();
let isSummarising = false;

/** An answer is out of date once the server is started again, or a decision changes. */
const version = () => `${session.about.instance}|${isTagging() ? decisionsVersion() : ""}`;

export async function loadSummaries() {
  summaries = new Map((await store.all("summaries")).map((one) => [one.key, one]));
}

export const needsDraft = (item) =>
  !item.isChecked && (isTagging() || !item.work) && drafts.get(item.key)?.version !== version();

/** Return a text's answer as it stands, or nothing until the server has given one. */
export function workOf(item) {
  const draft = drafts.get(item.key);
  if (item.isChecked || !isTagging()) return item.work ?? draft;
  return draft && { ...draft, isWhole: item.work?.isWhole, marks: combined(item.work, draft) };
}

export function fetchDraft(item) {
  const request = `${item.key}|${version()}`;
  if (!fetching.has(request)) {
    const fetched = fetchDrafts([item]).then(
      ([draft]) => draft.version === version() && drafts.set(item.key, draft),
    );
    fetching.set(
      request,
      fetched.finally(() => fetching.delete(request)),
    );
  }
  return fetching.get(request);
}

async function fetchDrafts(batch) {
  const asked = version();
  const decisions = isTagging() ? decisionRows() : [];
  const { outputs } = await post("draft", { inputs: batch.map((item) => item.input), decisions });
  const fetched = outputs.map((one) => ({
    ...one,
    marks: identified(one.marks),
    suggested: one.answer,
    version: asked,
  }));
  keep(batch.map((item, at) => ({ key: item.key, version: asked, ...summarised(untouched(fetched[at])) })));
  return fetched;
}

const untouched = (draft) => (isTagging() ? { marks: combined(null, draft) } : draft);

function keep(made) {
  for (const one of made) summaries.set(one.key, one);
  store.cache("summaries", made).catch(() => {}); // they can be made again
}

/**
 * Return {concepts, confidence, isDoubted}. A concept is [id, name, statuses], and takes the
 * statuses of the mention that has the fewest. The confidence is the answer's lowest.
 */
function summarised({ marks, options = [], answer, remarks = [] }) {
  const chosen = options.filter(({ label }) => [answer].flat().includes(label));
  const standing = marks.filter((mark) => mark.status !== "rejected");
  const judged = isTagging() ? standing.filter((mark) => !mark.status) : [...chosen, answer];
  const confidences = judged.map((one) => one?.confidence).filter((share) => share != null);
  const labels = chosen.map(({ label, name, node }) => [node?.id ?? label, name, []]);
  const linked = standing.filter((mark) => mark.node);
  return {
    concepts: distinct([...labels, ...linked.map((mark) => [mark.node.id, mark.node.name, statusesOf(mark)])]),
    confidence: confidences.length ? Math.min(...confidences) : null,
    isDoubted: !isTagging() && remarks.length > 0,
  };
}

function distinct(concepts) {
  const withFewerStatuses = (best, one) => (one[2].length < best[2].length ? one : best);
  return [...Map.groupBy(concepts, ([id]) => id).values()].map((same) => same.reduce(withFewerStatuses));
}

/** Return the summary of a text's answer, which may be out of date, or nothing if there is none yet. */
export function summaryOf(item) {
  if (!item.work) return summaries.get(item.key);
  if (!item.isChecked && isTagging()) {
    const work = workOf(item);
    if (work) return summarised(work);
    const [own, drafted] = [summarised(item.work), summaries.get(item.key)];
    return { ...(drafted ?? own), concepts: distinct([...own.concepts, ...(drafted?.concepts ?? [])]) };
  }
  if (!ofWork.has(item)) ofWork.set(item, { ...summarised(item.work), confidence: null, isDoubted: false });
  return ofWork.get(item);
}

export function unsummarised() {
  const current = version();
  return items().filter(
    (item) => !item.isChecked && summaries.get(item.key)?.version !== current && !flawOf(item),
  );
}

/** Fetch the missing summaries for as long as `isWanted`, and call `onProgress` after each batch. */
export async function summarise(isWanted, onProgress) {
  if (isSummarising) return;
  isSummarising = true;
  try {
    for (let left = unsummarised(); left.length && isWanted(); left = unsummarised()) {
      await summariseBatch(firstBatch(left));
      onProgress();
    }
  } finally {
    isSummarising = false;
  }
}

function firstBatch(left) {
  let size = 0;
  const fits = (item, at) => {
    size += segments(item).reduce((sum, { text }) => sum + text.length, 0);
    return at === 0 || size <= BATCH.characters;
  };
  return left.slice(0, Math.min(BATCH.texts, session.about.max_inputs)).filter(fits);
}

/** A text that the server refuses must not hold up the others. */
async function summariseBatch(batch) {
  try {
    await fetchDrafts(batch);
  } catch (error) {
    if (![413, 422, 500].includes(error.status)) throw error;
    if (batch.length > 1) for (const item of batch) await summariseBatch([item]);
    else keep([{ key: batch[0].key, version: version(), concepts: [], confidence: null, isDoubted: true }]);
  }
}
