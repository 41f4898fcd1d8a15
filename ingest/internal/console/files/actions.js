// Buttons that change something. Their `work` resolves to the toast's `[tone, title, details]`.

import { ask } from "./dialog.js";
import { redraw } from "./dom.js";
import { refreshAll } from "./feed.js";
import { toast } from "./toast.js";
import { button } from "./widgets.js";

const underWay = new Set();

/** A button that acts at once, and ignores presses until it is done. */
export function actionButton(text, name, work, key) {
  async function run() {
    underWay.add(name);
    redraw();
    toast(...(await work().catch((error) => ["error", `Could not do this: ${name}`, error.message])));
    underWay.delete(name);
    redraw();
    refreshAll();
  }
  return button(text, run, { name, key, off: underWay.has(name) });
}

/** A button that asks first. dialog.js says what a question holds. */
export function askingButton(text, name, question, key) {
  return button(text, () => ask({ verb: text, title: name, ...question }), { name, key });
}
