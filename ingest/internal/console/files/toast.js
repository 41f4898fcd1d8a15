// Says how an action went, in a corner of the screen.

import { render } from "./dom.js";
import { keepingFocus } from "./focus.js";
import { button, notice } from "./widgets.js";

const goodNewsMs = 8000;
let timer;

function show(content) {
  clearTimeout(timer);
  keepingFocus(() => render(content, document.getElementById("toasts")));
}

/** Replaces the last toast. Anything but good news stays until it is dismissed. */
export function toast(tone, title, details) {
  show(notice(tone, title, details, button("Dismiss", () => show(null))));
  if (tone === "good") timer = setTimeout(() => show(null), goodNewsMs);
}
