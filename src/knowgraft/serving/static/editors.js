// The editor of each task, with the line that describes the task on the page.

import { mentions, verdict } from "./controls.js";
import { row } from "./dom.js";
import { labelsEditor } from "./labels.js";
import { session } from "./session.js";
import { spansEditor } from "./spans.js";
import { numberEditor, passageEditor } from "./values.js";

const JUDGEMENTS = { 0: "The answer is wrong", 1: "The answer is right" };

const EDITORS = {
  tagging: { ...spansEditor, purpose: "Marks concepts in texts" },
  classification: { ...labelsEditor({ field: "label" }), purpose: "Gives each text a label" },
  multilabel: {
    ...labelsEditor({ field: "labels", isSeveral: true }),
    purpose: "Gives each text its labels",
  },
  typing: {
    ...labelsEditor({ field: "labels", isSeveral: true }),
    purpose: "Gives a mention its types",
  },
  relation: { ...labelsEditor({ field: "label" }), purpose: "Says how two mentions are related" },
  choice: { ...labelsEditor({ field: "answer", isClosed: true }), purpose: "Picks the best choice" },
  multiresponse: {
    ...labelsEditor({ field: "label", isClosed: true, names: JUDGEMENTS }),
    purpose: "Judges answers to questions",
  },
  regression: { ...numberEditor, purpose: "Gives each text a number" },
  qa: { ...passageEditor, purpose: "Finds answers in passages" },
};

/** A plugin's task may answer in any shape, so its answers are only shown. */
const VIEWER = {
  purpose: "Shows a model’s answers",
  highlights: mentions,
  panel: (work, why) => [verdict("The model says: ", JSON.stringify(work.answer)), row(why)],
};

export const editor = () => EDITORS[session.about.task] ?? VIEWER;
