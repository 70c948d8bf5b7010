// Keyboard shortcuts. A key presses the button, or focuses the box, that has it as `data-key`.

const ALIASES = { ArrowRight: "j", ArrowLeft: "k" };

export function onKey(event) {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
  if (target.matches("textarea, input:not([type=checkbox], [type=file])")) {
    if (key === "Escape") target.blur();
    return;
  }
  const wanted = (!event.shiftKey && ALIASES[key]) || key.toLowerCase();
  const control = document.querySelector(`main [data-key="${CSS.escape(wanted)}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("button")) return control.click();
  control.closest("details")?.setAttribute("open", "");
  control.focus();
  control.select();
}
