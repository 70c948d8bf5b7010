// Show how to call the server from a shell and from OpenRefine.

import { hasToken } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { openItem, session } from "./session.js";

const address = (route) => new URL(route, location.href).href;
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function drawExample() {
  const input = openItem()?.input ?? session.about.sample;
  const lines = [
    `curl ${quoted(address("predict"))}`,
    "-H 'Content-Type: application/json'",
    hasToken() && '-H "Authorization: Bearer $KNOWGRAFT_TOKEN"',
    `-d ${quoted(JSON.stringify({ inputs: [input] }))}`,
  ];
  fill(byId("example"), lines.filter(Boolean).join(" \\\n  "));
}

export function drawOpenRefine() {
  const { reconcile, allow_origins } = session.about;
  if (!reconcile) return;
  const flag = el("code", {}, "--allow-origin http://127.0.0.1:3333");
  fill(
    byId("openrefine"),
    el("p", {}, "In OpenRefine, add this as a standard reconciliation service:"),
    el("pre", {}, address(reconcile)),
    !allow_origins.length && el("p", {}, "First start the server again with ", flag, "."),
  );
}
