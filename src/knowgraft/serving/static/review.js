// Draw the open text and its answer.

import { button, byId, count, el, fill, muted, row, warning } from "./dom.js";
import { needsDraft, workOf } from "./drafts.js";
import { editor } from "./editors.js";
import { dropStaleExplanation, explain } from "./explanation.js";
import { clearFilter, filtered, isFiltering } from "./filter.js";
import { canUndo, undoButton } from "./history.js";
import { titleOf } from "./input.js";
import { passage } from "./passage.js";
import { flawOf, openItem, segments, session } from "./session.js";
import { drawExample } from "./snippets.js";
import { fetchAnswers, neighbour, open, openNextUnchecked, remove } from "./texts.js";

const SETTLING = 300; // milliseconds for which an answer is in sight before it can be acted on

let [settled, timer, drawnPassages, scrolledTo] = [null, null, null, null];

export function drawReview() {
  const item = openItem();
  const work = item && workOf(item);
  byId("work").hidden = !item && !canUndo();
  fill(byId("answer"), item && answer(item, work)); // first, because it settles the selection
  fill(byId("texts"), item && navigation(item), tools(item));
  drawPassages(item, work);
  dropStaleExplanation();
  drawExample();
  guardActions();
  keepInSight();
  fetchAnswers();
}

/** Lock the actions until the open text's answer is up to date, and has been in sight for a moment. */
function guardActions() {
  const item = openItem();
  const hasAnswer = item && (!needsDraft(item) || session.failure);
  const isLocked = !hasAnswer || settled !== item.key;
  byId("work").ariaBusy = `${Boolean(item && isLocked)}`;
  for (const one of document.querySelectorAll("#answer, #remove"))
    one.setAttribute("aria-disabled", `${isLocked}`);
  if (settled === item?.key) return;
  settled = null;
  clearTimeout(timer);
  if (hasAnswer) timer = setTimeout(settle, SETTLING, item.key);
}

function settle(key) {
  settled = key;
  guardActions();
}

function showAll() {
  clearFilter();
  session.draw();
}

function navigation(item) {
  const listed = filtered();
  const place = listed.indexOf(item) + 1;
  const step = (label, to, key, name) =>
    button(label, () => open(to), { key, repeats: true, disabled: !to, "aria-label": name });
  const among = place
    ? `${place.toLocaleString("en")} of ${listed.length.toLocaleString("en")}`
    : count(listed.length, "other");
  return row(
    step("‹", neighbour(-1), "p", "Previous text"),
    step("›", neighbour(1), "n", "Next text"),
    el("span", { class: "title" }, el("strong", { id: "text-id" }, item.id), muted(" · ", among)),
    isFiltering() && button("Filtered ✕", showAll, { "aria-pressed": "true", title: "Clear the filters" }),
    el(
      "span",
      { class: item.isChecked ? "state checked" : "state muted" },
      item.isChecked ? "✓ Checked" : "To check",
    ),
  );
}

const tools = (item) =>
  el(
    "div",
    { class: "row apart" },
    item && button("Next unchecked", openNextUnchecked, { key: "x", class: "quiet" }),
    undoButton(),
    item && button("Remove", () => remove([item]), { id: "remove", class: "quiet" }),
  );

/** Draw the texts only if they look different, so that the words selected in them stay selected. */
function drawPassages(item, work) {
  const parts = item
    ? segments(item).map((part, segment) => ({ ...part, highlights: highlights(item, work, segment) }))
    : [];
  const looks = JSON.stringify([item?.key, parts]);
  if (looks === drawnPassages) return;
  drawnPassages = looks;
  const heading = ({ field }, segment) =>
    parts.length > 1 && parts[segment - 1]?.field !== field && el("h3", {}, titleOf(field));
  fill(
    byId("passages"),
    parts.map((part, segment) => [heading(part, segment), passage(part.text, part.highlights, segment)]),
  );
}

function highlights(item, work, segment) {
  const asked = session.about.roles.map((role) => ({ ...item.input[role], look: "asked", tag: role }));
  if (!work) return asked;
  const unread = work.unread
    .filter((part) => part.segment === segment)
    .map((part) => ({ ...part, look: "unread", tag: "not read by the model" }));
  return [...asked, ...editor().highlights(work, segment), ...unread];
}

/** Warnings and Why? are in the answer's panel, so that it can never cover them. */
function answer(item, work) {
  if (session.failure) {
    return [
      el("p", { class: "warning", role: "alert" }, session.failure),
      row(button("Try again", () => open(item))),
    ];
  }
  if (!work) return el("p", { class: "working", role: "status" }, "Working…");
  const isEmpty = flawOf(item) === "empty";
  const why = session.about.has_model && button("Why?", explain, { key: "w" });
  const remarks = editor().remarks?.(work) ?? work.remarks;
  return [
    remarks.length > 0 && el("div", { id: "remarks" }, warning(remarks.join(" "))),
    !isEmpty && editor().panel(work, why),
  ];
}

/** Show the start of a new text, and the selected mark above the controls that stick to the window. */
function keepInSight() {
  const { key, selected } = session;
  if (!openItem() || !workOf(openItem()) || (scrolledTo?.key === key && scrolledTo.selected === selected))
    return;
  const { top, bottom } = byId("work").getBoundingClientRect();
  if (scrolledTo?.key !== key && (top < 0 || bottom > innerHeight)) {
    byId("work").style.scrollMarginTop = `${byId("messages").offsetHeight + 6}px`;
    byId("work").scrollIntoView({ block: bottom - top > innerHeight ? "start" : "nearest" });
  }
  scrolledTo = { key, selected };
  const mark = document.querySelector("#passages .tag.selected");
  if (!mark) return;
  mark.style.scrollMargin = `40px 0 ${byId("answer").offsetHeight + 24}px`;
  mark.scrollIntoView({ block: "nearest" });
}
