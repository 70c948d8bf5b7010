// The editor of an answer that is one label, or several.

import { chooseLabel, ownLabels } from "./dialogs.js";
import { acceptButton, mentions, verdict } from "./controls.js";
import { button, el, muted, percent, row } from "./dom.js";
import { session } from "./session.js";
import { change } from "./texts.js";

const OWN_LABELS_SHOWN = 4;

const chosen = (answer) => [answer ?? []].flat();

/**
 * Make the editor. `field` is the answer's name in training data. `isClosed` allows only the
 * listed options, and `names` maps labels to the words to show for them.
 */
export function labelsEditor({ field, isSeveral = false, isClosed = false, names = {} }) {
  const nameOf = (option) => (Object.hasOwn(names, option.label) ? names[option.label] : option.name);

  function pick(key, option, toggles) {
    change(key, (work) => {
      if (!work.options.some((one) => one.label === option.label)) work.options.push(option);
      const others = chosen(work.answer).filter((label) => label !== option.label);
      const isDropped = toggles && others.length < chosen(work.answer).length;
      work.answer = !isSeveral ? option.label : isDropped ? others : [...others, option.label];
      return true;
    });
  }

  async function pickAnother() {
    const { key } = session;
    const option = await chooseLabel();
    if (option) pick(key, option, false);
  }

  function reject() {
    change(session.key, (work) => {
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
    return button(face, () => pick(session.key, option, true), {
      key: place < 9 && `${place + 1}`,
      class: "option",
      "aria-pressed": `${chosen(work.answer).includes(option.label)}`,
    });
  }

  /** Return the model's options, and then the labels that the person made up for other texts. */
  function offered({ options }) {
    const isNew = ({ label }) => !options.some((one) => one.label === label);
    return isClosed ? options : [...options, ...ownLabels().filter(isNew).slice(0, OWN_LABELS_SHOWN)];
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
    panel: (work, why) => [
      heading(work),
      el(
        "div",
        { class: "options" },
        offered(work).map((one, at) => optionButton(work, one, at)),
      ),
      row(
        acceptButton(work.answer !== null),
        button("Reject", reject, { key: "r", class: "bad", disabled: !chosen(work.answer).length }),
        !isClosed && button(isSeveral ? "Add a label" : "Change", pickAnother, { key: "c" }),
        why,
      ),
    ],
    labels: (work) => ({ [field]: work.answer }),
  };
}
