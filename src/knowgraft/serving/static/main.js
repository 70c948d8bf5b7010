// Start the page, and draw its header and the current view.

import { get, hasToken, setToken } from "./api.js";
import { decisions } from "./decisions.js";
import { button, byId, count, fill } from "./dom.js";
import { downloadCorrections, downloadDecisions } from "./download.js";
import { loadSummaries } from "./drafts.js";
import { editor } from "./editors.js";
import { setUpGraph } from "./graph.js";
import { forgetSteps } from "./history.js";
import { setUpAdding } from "./input.js";
import { setUpKeys } from "./keys.js";
import { drawList, setUpList } from "./list.js";
import { showProblem } from "./messages.js";
import { drawPhrases } from "./phrases.js";
import { openRecords, records, removeAll } from "./records.js";
import { drawReview } from "./review.js";
import { isTagging, items, session, showView } from "./session.js";
import { drawOpenRefine } from "./snippets.js";
import { downloadMapping, drawTerms, setUpTerms } from "./terms.js";
import { keepOneOpen } from "./texts.js";

const hasGraph = () => session.about.graphs.length > 0;
const CORRECTIONS = {
  label: "Download corrections",
  save: downloadCorrections,
  isPossible: () => items().length > 0 && editor().labels,
};
const VIEWS = {
  review: { title: "Review", key: "v", draw: drawReview, download: CORRECTIONS },
  texts: { title: "Texts", key: "l", draw: drawList, download: CORRECTIONS },
  phrases: {
    title: "Phrases",
    key: "f",
    draw: drawPhrases,
    isOffered: () => hasGraph() && isTagging(),
    download: { label: "Download decisions", save: downloadDecisions, isPossible: () => decisions().length },
  },
  terms: {
    title: "Terms",
    key: "z",
    draw: drawTerms,
    isOffered: hasGraph,
    download: { label: "Download mapping", save: downloadMapping, isPossible: () => records("terms").length },
  },
};

let storeName;

function draw() {
  keepOneOpen();
  const [total, checked] = [items().length, items().filter((item) => item.isChecked).length];
  const { label, save, isPossible } = VIEWS[session.view].download;
  fill(
    byId("progress"),
    total > 0 && `${checked.toLocaleString("en")} of ${total.toLocaleString("en")} checked`,
  );
  fill(
    byId("download"),
    isPossible() && button(label, save, { key: "ctrl+s", "aria-keyshortcuts": "Control+S" }),
  );
  fill(byId("views"), Object.entries(VIEWS).map(viewButton));
  for (const name of Object.keys(VIEWS)) byId(`${name}-view`).hidden = name !== session.view;
  if (session.key) localStorage.setItem(storeName, session.key);
  VIEWS[session.view].draw();
}

function viewButton([name, { title, key, isOffered = () => true }]) {
  return (
    isOffered() &&
    button(title, () => showView(name), { key, "aria-current": name === session.view && "page" })
  );
}

async function begin() {
  const about = await get("about").catch((error) => {
    if (error.status !== 401) throw error;
    if (hasToken()) showProblem("That is not this server’s token.");
  });
  byId("sign-in").hidden = Boolean(about);
  if (!about) return byId("token").focus();
  storeName = ["knowgraft", location.pathname, about.task, ...about.fields, ...about.graphs].join("|");
  Object.assign(session, { about, key: Number(localStorage.getItem(storeName)) });
  await openRecords(storeName, () => session.draw());
  await loadSummaries();
  if (hasGraph()) setUpGraph();
  setUpAdding();
  setUpList();
  setUpTerms();
  drawOpenRefine();
  fill(byId("subject"), [editor().purpose, ...about.graphs].join(" · "));
  byId("adding").open = items().length === 0;
  document.querySelector("main").hidden = false;
  session.draw = draw;
  draw();
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(byId("token").value);
  begin();
});
byId("forget").addEventListener("click", () => {
  const all = `${count(items().length, "text")}, their corrections and ${count(decisions().length, "decision")}`;
  if (!confirm(`Remove ${all} for good?`)) return;
  forgetSteps();
  removeAll();
});
addEventListener("unhandledrejection", ({ reason }) => showProblem(reason.message));
setUpKeys();
begin();
