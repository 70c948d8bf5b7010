// The list of the texts, with its search box and filters.

import { post } from "./api.js";
import { chooseBranch, chooseListed } from "./dialogs.js";
import { button, byId, count, el, fill, muted, percent, row, shorten } from "./dom.js";
import { summarise, summaryOf, unsummarised } from "./drafts.js";
import { clearFilter, filter, filtered, isFiltering, stateOf } from "./filter.js";
import { undoButton } from "./history.js";
import { inWords } from "./marks.js";
import { paged } from "./pager.js";
import { items, segments, session } from "./session.js";
import { open, remove } from "./texts.js";

const STATES = { new: "To check", begun: "Begun", checked: "✓ Checked", skipped: "Empty or too long" };
const CONCEPTS_SHOWN = 4;
const PAUSE = 500; // milliseconds between two drawings, while answers arrive

const pages = paged(drawList);
let drawnAt = 0;

export function setUpList() {
  const form = byId("filters");
  form.addEventListener("input", () => narrow(Object.fromEntries(new FormData(form))));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (filtered().length) open(filtered()[0]);
  });
}

function narrow(chosen) {
  Object.assign(filter, chosen);
  pages.show(0);
}

export function drawList() {
  drawFilters();
  drawRows();
  summarise(() => session.view === "texts", onAnswers);
}

async function onAnswers() {
  if (unsummarised().length && Date.now() - drawnAt < PAUSE) return;
  if (filter.branch) await fillBranch(filter.branch);
  if (!byId("listed").matches(":active")) drawRows(); // a row that is redrawn would lose its click
}

function drawFilters() {
  const { elements } = byId("filters");
  const files = [...new Set(items().map((item) => item.file))].filter(Boolean);
  if (!files.includes(filter.file)) filter.file = "";
  fill(
    elements.file,
    el("option", { value: "" }, "Any file"),
    files.map((file) => el("option", { value: file }, file)),
  );
  elements.file.hidden = !files.length;
  for (const name of ["words", "state", "confidence", "file"]) {
    if (elements[name].value !== filter[name]) elements[name].value = filter[name];
  }
  fill(
    byId("node-filters"),
    nodeFilter("concept", "Concept", pickConcept, "c"),
    session.about.graphs.length > 0 && nodeFilter("branch", "Branch", pickBranch, "b"),
    isFiltering() && button("Clear filters", () => narrow(clearFilter()), { class: "quiet" }),
  );
}

function nodeFilter(name, title, pick, key) {
  if (!filter[name]) return button(`${title}…`, pick, { key });
  const attributes = { key, "aria-pressed": "true", title: "Remove this filter" };
  return button(`${title}: ${filter[name].name} ✕`, () => narrow({ [name]: null }), attributes);
}

/** Return the concepts in the texts' answers, as {id, name, texts}, the most frequent first. */
function usedConcepts() {
  const used = new Map();
  for (const [id, name] of items().flatMap((item) => summaryOf(item)?.concepts ?? [])) {
    used.set(id, { id, name, texts: (used.get(id)?.texts ?? 0) + 1 });
  }
  return [...used.values()].sort((one, other) => other.texts - one.texts);
}

async function pickConcept() {
  const results = usedConcepts().map((one) => {
    const detail = [one.id !== one.name && one.id, count(one.texts, "text")].filter(Boolean).join(" · ");
    return { value: one, title: one.name, detail };
  });
  const concept = await chooseListed("Show the texts with which concept?", "Find a concept", results);
  if (concept) narrow({ concept });
}

async function pickBranch() {
  const node = await chooseBranch();
  if (node) narrow({ branch: await fillBranch({ ...node }) });
}

async function fillBranch(branch) {
  const { ids } = await post("under", {
    id: branch.id,
    graph: branch.graph,
    ids: usedConcepts().map(({ id }) => id),
  });
  return Object.assign(branch, { ids: new Set(ids) });
}

function drawRows() {
  const [listed, total, waiting] = [filtered(), items().length, unsummarised().length];
  const size = isFiltering()
    ? `${listed.length.toLocaleString("en")} of ${count(total, "text")}`
    : count(total, "text");
  const { shown, controls } = pages.of(listed);
  drawnAt = Date.now();
  fill(
    byId("listed"),
    row(
      el("strong", { id: "list-size", role: "status" }, size),
      waiting > 0 && el("span", { class: "working muted" }, `${count(waiting, "answer")} still to come`),
      el(
        "span",
        { class: "apart" },
        undoButton(),
        isFiltering() && listed.length > 0 && removeButton(listed),
      ),
    ),
    !total && el("p", { class: "muted" }, "There are no texts yet. Add some under Review."),
    el("ul", { class: "rows", "aria-label": "Texts" }, shown.map(textRow)),
    controls,
  );
}

function removeButton(listed) {
  const question = `Remove ${count(listed.length, "text")} and their corrections? Undo brings them back.`;
  return button("Remove these", () => confirm(question) && remove(listed), { class: "quiet" });
}

const withStatuses = ([, name, statuses]) =>
  statuses.length ? `${name} (${statuses.map(inWords).join(", ")})` : name;

function textRow(item) {
  const [state, summary] = [stateOf(item), summaryOf(item)];
  const names = summary?.concepts.map(withStatuses) ?? [];
  const more = names.length > CONCEPTS_SHOWN && ` and ${names.length - CONCEPTS_SHOWN} more`;
  const face = [
    el("span", { class: "id" }, item.id),
    el(
      "span",
      { class: "words" },
      el("span", { dir: "auto" }, shorten(segments(item)[0].text, 160)),
      el("small", {}, names.slice(0, CONCEPTS_SHOWN).join(", "), more),
    ),
    el(
      "span",
      { class: `state ${state}` },
      STATES[state],
      muted(" ", summary?.isDoubted && "⚠ ", percent(summary?.confidence)),
    ),
  ];
  const attributes = {
    class: "entry",
    "data-focus": item.key,
    "aria-current": item.key === session.key && "true",
  };
  return el(
    "li",
    {},
    button(face, () => open(item), attributes),
  );
}
