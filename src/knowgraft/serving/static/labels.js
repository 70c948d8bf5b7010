// The editor of an answer that is one label, or several.

import { chooseLabel } from "./dialogs.js";
import { acceptButton, mentions, verdict } from "./controls.js";
import { button, el, muted, percent, row } from "./dom.js";
import { change } from "./session.js";

const chosen = (answer) => [answer ?? []].flat();

/**
 * Make the editor. `field` is the answer's name in training data. `isClosed` allows only the
 * listed options, and `names` maps labels to the words to show for them.
 */
export function labelsEditor({ field, isSeveral = false, isClosed = false, names = {} }) {
  const nameOf = (option) => (Object.hasOwn(names, option.label) ? names[option.label] : option.name);

  function pick(option, toggles) {
    change((work) => {
      if (!work.options.some((one) => one.label === option.label)) work.options.push(option);
      const others = chosen(work.answer).filter((label) => label !== option.label);
      const isDropped = toggles && others.length < chosen(work.answer).length;
      work.answer = !isSeveral ? option.label : isDropped ? others : [...others, option.label];
      return true;
    });
  }

  async function pickAnother() {
    const option = await chooseLabel();
    if (option) pick(option, false);
  }

  function reject() {
    change((work) => {
      work.answer = isSeveral ? [] : null;
      return false;
    });
  }

  function optionButton(work, option, place) {
    const name = nameOf(option);
    const face = [
      el("span", {}, name, option.name !== option.label && muted(" ", option.label)),
      option.confidence != null && el("meter", { value: option.confidence, "aria-hidden": "true" }),
      muted(percent(option.confidence)),
    ];
    return button(face, () => pick(option, true), {
      key: place < 9 && `${place + 1}`,
      class: "option",
      "aria-pressed": `${chosen(work.answer).includes(option.label)}`,
    });
  }

  function heading(work) {
    if (work.answer === null) return verdict("No answer. Choose one, or this text is left out.");
    const shown = work.options.filter((one) => chosen(work.answer).includes(one.label)).map(nameOf);
    const isUnchanged = `${work.answer}` === `${work.suggested}`;
    const answer = el("strong", {}, shown.join(", ") || "no label");
    return verdict(isUnchanged ? "The model says: " : "You say: ", answer);
  }

  return {
    highlights: mentions,
    panel: (work) => [
      heading(work),
      el("div", { class: "options" }, work.options.map((one, at) => optionButton(work, one, at))),
      row(
        acceptButton(work.answer !== null),
        button("Reject", reject, { key: "r", class: "bad", disabled: !chosen(work.answer).length }),
        !isClosed && button(isSeveral ? "Add a label" : "Change", pickAnother, { key: "c" }),
      ),
    ],
    labels: (work) => ({ [field]: work.answer }),
  };
}
