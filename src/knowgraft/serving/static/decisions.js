// Decisions on phrases, which the server applies to every text.
//
// A record is {key, phrase, node, madeAt}. A null `node` means that the phrase is never linked. The
// server gives the `key`, which is the same for a phrase's inflections and letter cases.
//
// A choice for a term that denies its concept, such as "no seizures", has `negated`. It serves the
// mapping alone: as a decision, it would make the whole phrase an affirmed mention.

import { commit } from "./history.js";
import { record, records } from "./records.js";
import { session } from "./session.js";

export const decisionOn = (key) => record("decisions", key);

export const decisions = () => records("decisions").filter(({ negated }) => !negated);

/** Return the decisions as the routes take them. */
export const decisionRows = () => decisions().map(({ phrase, node }) => ({ phrase, id: node?.id ?? null }));

const versions = new WeakMap();

/** Return a short string that changes when the decisions do. */
export function decisionsVersion() {
  const all = records("decisions");
  if (!versions.has(all)) {
    let hash = 0;
    for (const letter of JSON.stringify(decisionRows()))
      hash = (hash * 65599 + letter.codePointAt(0)) % 2 ** 36;
    versions.set(all, hash.toString(36));
  }
  return versions.get(all);
}

/** Save some {key, phrase, node} as one step. */
export function decide(made, onUndo) {
  const change = ({ key, phrase, node, negated }) => {
    const after = { phrase, node: node && { id: node.id, name: node.name }, negated, madeAt: Date.now() };
    return { table: "decisions", key, after };
  };
  commit([...new Map(made.map((one) => [one.key, change(one)])).values()], onUndo);
}

export function withdraw({ key }) {
  commit([{ table: "decisions", key }]);
  session.draw();
}
