// The dialog that shows how a file will be read, and lets the person change that, before anything is added.

import { postFile } from "./api.js";
import { button, byId, el, fill, row, shorten, warning } from "./dom.js";
import { titleOf } from "./input.js";
import { clearMessages, showProblem } from "./messages.js";
import { session } from "./session.js";

const FORMAT = { sheet: "Sheet", separator: "Separator", encoding: "Encoding" };
const ONE_COLUMN_ROLES = ["id", "label"];

const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumSignificantDigits: 3 })} MB`;

function roleTitles(areTerms) {
  if (areTerms) return { id: "Id", text: "Term" };
  const { fields, roles } = session.about;
  const second = fields.slice(1).findLast((field) => field !== "choices" && !roles.includes(field));
  return { id: "Id", text: titleOf(fields[0]), ...(second && { pair: titleOf(second) }), label: "Answer" };
}

const tick = (label, isOn, onChange) =>
  el(
    "label",
    { class: "tick" },
    el("input", {
      type: "checkbox",
      checked: isOn && "",
      "data-focus": label,
      onchange: ({ target }) => onChange(target.checked),
    }),
    " ",
    label,
  );

/**
 * Show the dialog. `describe(upload, overwrites)` returns {lines, action, value, conflicts}: what
 * would happen, the label of the button that does it, if any, and what this then returns.
 */
export function previewUpload(file, { areTerms = false, describe }) {
  const limit = session.about.max_upload_bytes;
  if (file.size > limit)
    return showProblem(
      `The file is over ${megabytes(limit)}, which is all that this server reads. Split it.`,
    );
  const dialog = byId("uploading");
  /** `format` finds the table, whose columns' roles and `labelled` then say what to read from it. */
  const format = { terms: areTerms, whole: false };
  let [labelled, overwrites, latest] = [false, false, 0];
  let table, upload, problem, finish;

  async function read({ findsTable }) {
    const request = ++latest;
    [upload, problem] = [null, null];
    draw();
    try {
      if (findsTable) {
        const found = await postFile("upload/columns", file, format);
        if (request !== latest) return;
        [table, labelled] = [found.table, found.is_download];
      }
      const texts = await postFile("upload", file, { ...format, labelled, ...columnChoices() });
      if (request === latest) upload = texts;
    } catch (error) {
      if (request === latest) problem = error.message;
    }
    if (request === latest) draw();
  }

  function columnChoices() {
    if (!table) return {};
    const named = (role) => table.columns.filter((column) => column.role === role).map(({ name }) => name);
    if (table.is_plain && !named("text").length)
      throw new Error(`Choose “${roleTitles(areTerms).text}” for a column.`);
    const [id_column, text_column, pair_column, label_column] = ["id", "text", "pair", "label"].map(named);
    return {
      header: table.has_header,
      id_column,
      numbered: table.is_plain && !id_column.length,
      text_column,
      pair_column,
      label_column,
    };
  }

  function setRole(column, role) {
    if (ONE_COLUMN_ROLES.includes(role))
      for (const other of table.columns) if (other.role === role) other.role = "";
    column.role = role;
    labelled ||= role === "label";
    read({ findsTable: false });
  }

  function setLabelled(isOn) {
    labelled = isOn;
    read({ findsTable: false });
  }

  function setOverwrites(isOn) {
    overwrites = isOn;
    draw();
  }

  function columnRow(column) {
    const isRead = !table.is_plain && !upload?.unused.includes(column.name);
    const titles = { ...roleTitles(areTerms), "": isRead ? "Read by its name" : "Left out" };
    const options = Object.entries(titles).map(([role, title]) =>
      el("option", { value: role, selected: role === column.role && "" }, title),
    );
    const attributes = {
      "aria-label": `Column ${column.name}`,
      "data-focus": column.name,
      onchange: ({ target }) => setRole(column, target.value),
    };
    const about = el(
      "span",
      { class: "words" },
      el("strong", {}, column.name),
      el("small", { dir: "auto" }, column.samples.map((cell) => shorten(cell, 60)).join(" | ")),
    );
    return el(
      "li",
      { class: column.role || isRead ? "column" : "column left-out" },
      about,
      el("select", attributes, options),
    );
  }

  function formatBox([name, title]) {
    const onchange = ({ target }) => setFormat({ [name]: target.value, header: null });
    return el("label", {}, title, el("input", { value: format[name], "data-focus": name, onchange }));
  }

  function setFormat(changed) {
    Object.assign(format, changed);
    table = null;
    read({ findsTable: true });
  }

  function outcome(described) {
    if (problem) return el("p", { class: "warning", role: "alert" }, problem);
    if (!described) return el("p", { class: "working" }, "Reading…");
    const dropped =
      table?.columns.filter(
        (column) => column.is_prose && !column.role && upload.unused.includes(column.name),
      ) ?? [];
    return [
      dropped.length > 0 &&
        warning(`Left out, though it holds text: ${dropped.map(({ name }) => name).join(", ")}.`),
      [...described.lines, ...upload.notes].filter(Boolean).map((line) => el("p", {}, line)),
      described.conflicts > 0 && tick("Replace my corrections with the file’s", overwrites, setOverwrites),
    ];
  }

  function draw() {
    const described = upload && describe(upload, overwrites);
    const isOpen = (problem && !table) || dialog.querySelector("details")?.open;
    const go = () => finish(describe(upload, overwrites).value); // again, as another tab may have added texts
    fill(
      dialog,
      el("h2", { id: "uploading-title", tabindex: -1, "data-focus": "title" }, file.name),
      el(
        "div",
        { class: "scrolls" },
        table && el("ul", { class: "rows", "aria-label": "Columns" }, table.columns.map(columnRow)),
        table?.is_grid &&
          tick("The first row names the columns", table.has_header, (header) => setFormat({ header })),
        !table &&
          !areTerms &&
          /\.txt(\.\w+)?$/i.test(file.name) &&
          tick("The whole file is one text", format.whole, (whole) => setFormat({ whole })),
        !areTerms && tick("Keep the file’s answers, as checked already", labelled, setLabelled),
        el(
          "details",
          { open: isOpen && "" },
          el("summary", { class: "muted" }, "If the file looks wrong"),
          el("div", { class: "columns" }, Object.entries(FORMAT).map(formatBox)),
        ),
      ),
      el("div", { id: "outcome", role: "status" }, outcome(described)),
      row(
        button("Cancel", () => finish()),
        described?.action && button(described.action, go, { class: "main", "data-focus": "go" }),
      ),
    );
    if (document.activeElement.dataset.focus === "title") dialog.querySelector(".main")?.focus();
  }

  return new Promise((resolve) => {
    finish = (value) => {
      latest++;
      dialog.close();
      fill(dialog);
      document.activeElement.blur();
      resolve(value);
    };
    dialog.oncancel = () => finish();
    clearMessages();
    read({ findsTable: true });
    dialog.showModal();
    byId("uploading-title").focus();
  });
}
