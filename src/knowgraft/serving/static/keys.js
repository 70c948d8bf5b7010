// Keyboard shortcuts, and the guard that makes one press or click one action.
//
// A key presses the visible button, or focuses the box, that has it as `data-key`.

const ALIASES = { ArrowRight: "j", ArrowLeft: "k" };
const BOXES = "textarea, select, input:not([type=checkbox], [type=file])";
const ENTRIES = ".entry, #filters [name=words]";
const DOUBLE_CLICK = { milliseconds: 250, pixels: 8 };

let lastClick = null;

const repeats = (control) => control.matches("[data-repeats]");
const isShown = (control) => !control.closest("[hidden]");

export function setUpKeys() {
  document.addEventListener("keydown", onKey);
  document.addEventListener("click", guardClick, { capture: true });
  for (const between of ["keydown", "input"])
    document.addEventListener(between, () => (lastClick = null), { capture: true });
}

export function sendsOnCtrlEnter(form) {
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (!event.repeat) form.requestSubmit();
  });
}

/** Firefox and touch screens start counting clicks anew on a button that was just drawn again. */
function isSecondClick(event) {
  if (event.detail === 0) return false; // a key pressed it
  const last = lastClick;
  lastClick = event;
  if (event.detail > 1 || !last) return event.detail > 1;
  const distance = Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY);
  return event.timeStamp - last.timeStamp < DOUBLE_CLICK.milliseconds && distance < DOUBLE_CLICK.pixels;
}

/** Drop the second half of a double click, and any click on an answer that has only just appeared. */
function guardClick(event) {
  const control = event.target.closest("button");
  if (!control) return;
  if ((isSecondClick(event) && !repeats(control)) || control.closest("[aria-disabled=true]")) {
    event.preventDefault();
    event.stopPropagation();
  }
}

function onKey(event) {
  const { target, key } = event;
  const isPress = key === "Enter" && !target.matches("textarea");
  if (isPress && event.repeat && !repeats(target)) return event.preventDefault();
  if (event.altKey || document.querySelector("dialog[open]")) return;
  if (event.ctrlKey || event.metaKey) return press(`ctrl+${key.toLowerCase()}`, event);
  if (target.matches(ENTRIES) && ["ArrowDown", "ArrowUp"].includes(key)) return moveInList(event);
  if (target.matches(BOXES)) return key === "Escape" && target.blur();
  press((!event.shiftKey && ALIASES[key]) || key.toLowerCase(), event);
}

function press(key, event) {
  const control = [...document.querySelectorAll(`[data-key="${CSS.escape(key)}"]`)].find(isShown);
  if (!control) return;
  event.preventDefault();
  if (event.repeat && !repeats(control)) return;
  if (control.matches("button")) return control.click();
  control.closest("details")?.setAttribute("open", "");
  control.focus();
  control.select();
}

function moveInList(event) {
  event.preventDefault();
  const stops = [...document.querySelectorAll(ENTRIES)].filter(isShown);
  stops[stops.indexOf(event.target) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
}
