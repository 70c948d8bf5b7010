// Start the page.

import { setUpAdding } from "./input.js";
import { get, hasToken, setToken } from "./api.js";
import { byId, count, fill } from "./dom.js";
import { download } from "./download.js";
import { editor } from "./editors.js";
import { setUpGraph } from "./graph.js";
import { onKey } from "./keys.js";
import { clearMessages, showProblem } from "./messages.js";
import { drawOpenRefine } from "./snippets.js";
import { removeAll, session, start } from "./session.js";
import { draw } from "./view.js";

async function begin() {
  const about = await get("about").catch((error) => {
    if (error.status !== 401) throw error;
    if (hasToken()) showProblem("That is not this server’s token.");
  });
  byId("sign-in").hidden = Boolean(about);
  if (!about) return byId("token").focus();
  clearMessages();
  if (about.graphs.length) setUpGraph();
  await start(about, draw);
  setUpAdding();
  drawOpenRefine();
  fill(byId("subject"), [editor().purpose, ...about.graphs].join(" · "));
  byId("adding").open = session.items.length === 0;
  document.querySelector("main").hidden = false;
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(byId("token").value);
  begin();
});
byId("download").addEventListener("click", download);
byId("forget").addEventListener("click", () => {
  if (confirm(`Remove ${count(session.items.length, "text")} and their corrections for good?`)) removeAll();
});
document.addEventListener("keydown", onKey);
addEventListener("unhandledrejection", ({ reason }) => showProblem(reason.message));
begin();
