// Fetch and show the explanation of the open text's answer.

import { ask } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { session } from "./session.js";

let explained = null;

export function dropStaleExplanation() {
  if (explained !== session.item?.key) fill(byId("why"));
}

export async function explain() {
  const body = el("div", { onclick: openCard }, el("p", { class: "working" }, "Working…"));
  explained = session.item.key;
  fill(byId("why"), el("section", { class: "panel" }, el("h2", {}, "Why the model says so"), body));
  try {
    const { html } = await ask("explain", session.item.input, { html: true });
    body.innerHTML = html; // the server has escaped all text in it
  } catch (error) {
    const problem = error.status === 413 ? error.message.replace("input 0", "This text") : error.message;
    fill(body, el("p", { class: "warning" }, `It cannot be explained. ${problem}`));
  }
  body.scrollIntoView({ block: "nearest" });
}

function openCard(event) {
  const mention = event.target.closest("a.mention");
  if (!mention) return;
  event.preventDefault();
  const card = byId(mention.hash.slice(1)).closest("details");
  card.open = true;
  card.scrollIntoView({ block: "nearest" });
}
