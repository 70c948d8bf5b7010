// Show a long list one page at a time.

import { button, muted, row } from "./dom.js";

const SIZE = 50;

/** Make the state of one list. `draw` is called when another page is asked for. */
export function paged(draw) {
  let page = 0;

  function show(wanted) {
    page = wanted;
    draw();
  }

  /** Return the entries of the current page, and the buttons that turn it. */
  function of(entries, { keys = true } = {}) {
    const last = Math.max(Math.ceil(entries.length / SIZE) - 1, 0);
    page = Math.min(page, last);
    const turn = (label, step, key) =>
      button(label, () => show(page + step), {
        key: keys && key,
        repeats: true,
        disabled: page + step < 0 || page + step > last,
      });
    const place = muted(`Page ${page + 1} of ${last + 1}`);
    const controls = last > 0 && row(turn("Previous page", -1, "p"), place, turn("Next page", 1, "n"));
    return { shown: entries.slice(page * SIZE, (page + 1) * SIZE), controls };
  }

  return { of, show, turnTo: (place) => (page = Math.floor(place / SIZE)) };
}
