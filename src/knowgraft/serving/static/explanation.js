// Fetch and show the explanation of the open text's answer.

import { post } from "./api.js";
import { decisionRows } from "./decisions.js";
import { byId, el, fill, warning } from "./dom.js";
import { isTagging, openItem, session } from "./session.js";

let explained = null;

export function dropStaleExplanation() {
  if (explained !== session.key) fill(byId("why"));
}

export async function explain() {
  const body = el("div", { onclick: openCard }, el("p", { class: "working" }, "Working…"));
  explained = session.key;
  fill(byId("why"), el("section", { class: "panel" }, el("h2", {}, "Why the model says so"), body));
  body.scrollIntoView({ block: "nearest" });
  try {
    const decisions = isTagging() ? decisionRows() : [];
    const { outputs } = await post("explain", { inputs: [openItem().input], html: true, decisions });
    body.innerHTML = outputs[0].html; // the server has escaped all text in it
  } catch (error) {
    fill(body, warning(`It cannot be explained. ${error.message}`));
  }
  if (body.isConnected) byId("why").scrollIntoView({ block: "nearest" });
}

function openCard(event) {
  const mention = event.target.closest("a.mention");
  if (!mention) return;
  event.preventDefault();
  const card = byId(mention.hash.slice(1)).closest("details");
  card.open = true;
  card.scrollIntoView({ block: "nearest" });
}
