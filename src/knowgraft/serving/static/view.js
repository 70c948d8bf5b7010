// Draw the open text, its answer and the list of texts from the session.

import { titleOf } from "./input.js";
import { segments } from "./controls.js";
import { shorten, button, byId, el, fill, muted, row } from "./dom.js";
import { editor } from "./editors.js";
import { passage } from "./passage.js";
import { drawExample } from "./snippets.js";
import { canUndo, open, remove, session, undo, work } from "./session.js";
import { dropStaleExplanation, explain } from "./explanation.js";

const list = el("select", { "aria-label": "Go to a text" });
list.addEventListener("change", () => open(session.items[list.selectedIndex]));
let listed = null;

export function draw() {
  const { items, item } = session;
  const checked = items.filter((one) => one.isChecked).length;
  const focused = document.activeElement.closest("#work [data-key]")?.dataset.key;
  const hadList = document.activeElement === list;
  fill(byId("progress"), items.length > 0 && `${checked} of ${items.length} checked`);
  byId("download").hidden = !items.length || !editor().labels;
  byId("work").hidden = !item && !canUndo();
  byId("work").ariaBusy = `${Boolean(item && !work() && !session.failure)}`;
  fill(byId("texts"), item && navigation(), tools());
  fill(byId("remarks"), work()?.remarks.map((remark) => el("p", { class: "warning" }, remark)));
  fill(byId("passages"), item && segments().map(drawSegment));
  fill(byId("answer"), item && answer());
  dropStaleExplanation();
  drawExample();
  if (hadList) list.focus();
  if (focused) document.querySelector(`#work button[data-key="${focused}"]`)?.focus({ preventScroll: true });
  keepSelectedInSight();
}

function navigation() {
  const { items, item } = session;
  const place = items.indexOf(item);
  const caption = (one, at) => `${one.isChecked ? "✓ " : ""}${at + 1}. ${shorten(segments(one)[0].text, 60)}`;
  if (listed !== items) fill(list, items.map((one, at) => el("option", {}, caption(one, at))));
  listed = items;
  Object.assign(list.options[place], { textContent: caption(item, place), selected: true });
  const step = (label, to, key, name) =>
    button(label, () => open(items[to]), { key, disabled: !items[to], "aria-label": name });
  return [step("‹", place - 1, "p", "Previous text"), list, step("›", place + 1, "n", "Next text")];
}

function tools() {
  const { item, about } = session;
  const state = item?.isChecked ? el("span", { class: "checked" }, "✓ Checked") : muted("To check");
  return row(
    item && state,
    button("Undo", undo, { key: "u", class: "quiet apart", disabled: !canUndo() }),
    item && about.has_model && button("Why?", explain, { key: "w", class: "quiet" }),
    item && button("Remove", remove, { class: "quiet" }),
  );
}

function drawSegment({ field, text }, segment, all) {
  const current = work();
  const unread = (current?.unread ?? [])
    .filter((part) => part.segment === segment)
    .map((part) => ({ ...part, look: "unread", tag: "not read by the model" }));
  const { input } = session.item;
  const asked = session.about.roles.map((role) => ({ ...input[role], look: "asked", tag: role }));
  const highlights = [...asked, ...(current ? editor().highlights(current, segment) : []), ...unread];
  const isFirstOfField = all.length > 1 && all[segment - 1]?.field !== field;
  return [isFirstOfField && el("h3", {}, titleOf(field)), passage(text, highlights, segment)];
}

function answer() {
  if (session.failure) {
    const again = button("Try again", () => open(session.item));
    return [el("p", { class: "warning", role: "alert" }, session.failure), again];
  }
  if (!work()) return el("p", { class: "working", role: "status" }, "Working…");
  return segments().some(({ text }) => text.trim()) && editor().panel(work());
}

/** The controls stick to the bottom of the window, and must not cover the selected mark. */
function keepSelectedInSight() {
  const mark = document.querySelector("#passages .tag.selected");
  if (!mark) return;
  mark.style.scrollMargin = `40px 0 ${byId("answer").offsetHeight + 24}px`;
  mark.scrollIntoView({ block: "nearest" });
}
