// A list of phrases or terms, to be decided one at a time, each with one key.
//
// An entry is {key, phrase, count, candidates}, where a candidate is {id, name} and may have a
// `definition`, a `score`, `is_weak` and a `note`. `isProposed` says that Yes may take the first, and
// `isRejected` that the server was started with a decision against the phrase.

import { decide, decisionOn } from "./decisions.js";
import { chooseNode } from "./dialogs.js";
import { button, count, el, muted, percent, row } from "./dom.js";
import { follow } from "./graph.js";
import { undoButton } from "./history.js";
import { paged } from "./pager.js";
import { session } from "./session.js";

/** Return the decision that holds for an entry. The person's own beats the server's. */
export const decisionFor = ({ key, isRejected }) =>
  decisionOn(key) ?? (isRejected ? { node: null } : undefined);

const isWaiting = (entry) => !decisionFor(entry);

export const outcomeOf = ({ node }) =>
  node ? [`✓ ${node.name} `, node.id !== node.name && muted(node.id)] : muted("✕ Never linked");

/**
 * Make the state of one list, and return the function that draws its entries. `never` is the label
 * of the button that refuses an entry, and `details(entry)` is shown above its candidates.
 */
export function makeQueue({ label, never, details }) {
  const pages = paged(() => session.draw());
  let [entries, current] = [[], null];

  function go(entry) {
    current = entry;
    if (entry) pages.turnTo(entries.indexOf(entry));
  }

  function show(entry) {
    go(entry);
    session.draw();
    document.querySelector(`#${session.view}-view .card`).scrollIntoView({ block: "nearest" });
  }

  function settle(entry, node) {
    decide(
      [{ key: entry.key, phrase: entry.phrase, node, negated: entry.negated }],
      () => entries.includes(entry) && go(entry),
    );
    show(entries.slice(entries.indexOf(entry)).find(isWaiting) ?? entries.find(isWaiting) ?? entry);
  }

  async function search(entry) {
    const node = await chooseNode(entry.phrase);
    if (node !== undefined) settle(entry, node);
  }

  function candidateButton(entry, candidate, place) {
    const { id, name, definition, score, note } = candidate;
    const about = [note, candidate.is_weak && "weak match", definition].filter(Boolean).join(" · ");
    const face = [
      el("span", {}, el("strong", {}, name), id !== name && muted(" ", id), about && el("small", {}, about)),
      muted(percent(score)),
    ];
    return button(face, () => settle(entry, candidate), {
      key: `${place + 1}`,
      class: candidate.is_weak ? "option weak" : "option",
      "aria-pressed": `${decisionOn(entry.key)?.node?.id === id}`,
    });
  }

  function card(entry) {
    const [place, decision] = [entries.indexOf(entry), decisionFor(entry)];
    const move = (face, step, key, name) =>
      button(face, () => show(entries[place + step]), {
        key,
        repeats: true,
        disabled: !entries[place + step],
        "aria-label": name,
      });
    const title = el(
      "h3",
      { dir: "auto" },
      `“${entry.phrase}”`,
      muted(` · ${count(entry.count, "time")}`),
      decision && [" · ", outcomeOf(decision)],
    );
    follow(entry.candidates[0]);
    return el(
      "section",
      { class: "card", "aria-label": "To decide" },
      el("div", { class: "heading" }, title, move("‹", -1, "k", "Previous"), move("›", 1, "j", "Skip")),
      row(
        button("Yes", () => settle(entry, entry.candidates[0]), {
          key: "y",
          class: "good",
          title: "Take the first concept",
          disabled: !entry.isProposed,
        }),
        button(never, () => settle(entry, null), { key: "n", class: "bad" }),
        button("Search", () => search(entry), { key: "c" }),
        el("span", { class: "apart" }, undoButton()),
      ),
      details(entry),
      el(
        "div",
        { class: "options" },
        entry.candidates.map((one, at) => candidateButton(entry, one, at)),
      ),
    );
  }

  function entryRow(entry) {
    const decision = decisionFor(entry);
    const proposal = entry.isProposed
      ? `${entry.candidates[0].name}${entry.isSure ? "" : "?"}`
      : "No good match";
    const face = [
      el("span", { class: "id" }, `${entry.count.toLocaleString("en")}×`),
      el("span", { class: "words", dir: "auto" }, entry.phrase),
      el(
        "span",
        { class: decision ? "state checked" : "state muted" },
        decision ? outcomeOf(decision) : proposal,
      ),
    ];
    return el(
      "li",
      {},
      button(face, () => show(entry), { class: "entry", "aria-current": entry === current && "true" }),
    );
  }

  return function draw(given) {
    if (given !== entries) {
      entries = given;
      go(entries.find(isWaiting) ?? entries[0]);
    }
    const { shown, controls } = pages.of(entries, { keys: false });
    return (
      current && [
        card(current),
        el("ul", { class: "rows counted", "aria-label": label }, shown.map(entryRow)),
        controls,
      ]
    );
  };
}
