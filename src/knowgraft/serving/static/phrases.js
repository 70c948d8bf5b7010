// The view of the texts' phrases that are most worth a decision, and of the decisions made so far.

import { post, postFile } from "./api.js";
import { decide, decisionOn, decisionRows, decisions, withdraw } from "./decisions.js";
import { button, byId, count, el, fileButton, fill, muted, row, warning } from "./dom.js";
import { undoButton } from "./history.js";
import { showNotice } from "./messages.js";
import { paged } from "./pager.js";
import { makeQueue, outcomeOf } from "./queue.js";
import { flawOf, items, session } from "./session.js";

const drawQueue = makeQueue({ label: "Phrases", never: "Never link", details: examples });
const pages = paged(() => session.draw());

/** The last search: {corpus, entries}, or {corpus, failure}, or {corpus} alone while it runs. */
let found = null;

const corpus = () => `${items().length}|${items().at(-1)?.key}`;

async function findPhrases() {
  const search = (found = { corpus: corpus() });
  const texts = items()
    .filter((item) => !flawOf(item))
    .map((item) => item.input.text);
  try {
    search.entries = texts.length
      ? (await post("phrases", { texts, decisions: decisionRows() })).phrases.map(asEntry)
      : [];
  } catch (error) {
    search.failure = error.message;
  }
  if (session.view === "phrases") session.draw();
}

function findMore() {
  found = null;
  session.draw();
}

function asEntry({ proposed, alternatives, parent, ...entry }) {
  const noted = (node) => (node.id === parent ? { ...node, note: "broader" } : node);
  return {
    ...entry,
    candidates: [proposed, ...alternatives].filter(Boolean).map(noted),
    isProposed: Boolean(proposed),
  };
}

function examples(entry) {
  const line = ({ left, text, right }) => el("li", { dir: "auto" }, left, el("mark", {}, text), right);
  return el("ul", { class: "examples", "aria-label": "Examples" }, entry.examples.map(line));
}

export function drawPhrases() {
  if (found?.corpus !== corpus()) findPhrases();
  const { entries, failure } = found;
  const decided = entries?.filter(({ key }) => decisionOn(key)).length;
  const again = button("Find more", findMore, { class: "quiet apart", disabled: !entries && !failure });
  fill(
    byId("phrases"),
    row(
      el("h2", {}, "Phrases worth a decision"),
      entries?.length > 0 && muted(`${decided} of ${entries.length} decided`),
      again,
    ),
    failure && warning(failure),
    !entries &&
      !failure &&
      el("p", { class: "working", role: "status" }, `Reading ${count(items().length, "text")}…`),
    entries?.length === 0 &&
      el(
        "p",
        { class: "muted" },
        items().length ? "No phrase is left to decide." : "Add some texts under Review first.",
      ),
    entries && drawQueue(entries),
  );
  drawDecisions(!entries?.length);
}

function drawDecisions(needsUndo) {
  const all = decisions().toSorted((one, other) => other.madeAt - one.madeAt);
  const { shown, controls } = pages.of(all, { keys: false });
  fill(
    byId("decisions"),
    row(
      el("h2", {}, count(all.length, "decision")),
      el("span", { class: "apart" }, needsUndo && undoButton()),
      fileButton("Load decisions", load),
    ),
    el(
      "p",
      { class: "muted" },
      "A decision holds in every text that is not checked yet, and in later uploads. Your own marks stand.",
    ),
    el("ul", { class: "rows", "aria-label": "Decisions" }, shown.map(decisionRow)),
    controls,
  );
}

function decisionRow(decision) {
  const attributes = { class: "quiet", "aria-label": `Withdraw the decision on ${decision.phrase}` };
  const words = el(
    "span",
    { class: "words" },
    el("bdi", {}, decision.phrase),
    muted(" → "),
    outcomeOf(decision),
  );
  return el(
    "li",
    { class: "decision" },
    words,
    button("Withdraw", () => withdraw(decision), attributes),
  );
}

async function load(file) {
  const { decisions: loaded } = await postFile("upload/decisions", file);
  const replaced = loaded.filter(
    ({ key, node }) => decisionOn(key) && decisionOn(key).node?.id !== node?.id,
  ).length;
  if (loaded.length) decide(loaded);
  showNotice(
    `${count(loaded.length, "decision")} loaded from ${file.name}.`,
    replaced > 0 && `They replace ${replaced} of yours. Undo brings those back.`,
  );
  session.draw();
}
