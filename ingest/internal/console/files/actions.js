// Runs what a button asks for, and says how it went. `work` resolves to `[tone, title, details]`.

import { h, patch, redraw } from "./dom.js";
import { refreshAll } from "./feed.js";
import { button, form, notice, row, submit } from "./widgets.js";

const goodNewsMs = 8000;
const underWay = new Set();

/** Replaces the last toast. Anything but good news stays until it is dismissed. */
function toast(tone, title, details) {
  const element = notice(tone, title, details, button("Dismiss", () => element.remove()));
  document.getElementById("toasts").replaceChildren(element);
  if (tone === "good") setTimeout(() => element.remove(), goodNewsMs);
}

/** A button that acts at once, and ignores clicks until it is done. */
export function actionButton(text, name, work) {
  async function run() {
    if (underWay.has(name)) return;
    underWay.add(name);
    redraw();
    toast(...(await work().catch((error) => ["error", `Could not do this: ${name}`, error.message])));
    underWay.delete(name);
    redraw();
    refreshAll();
  }
  return button(text, run, { name, busy: underWay.has(name) });
}

/** A button that asks first. `work` gets the form's fields, and an error leaves the question open. */
export function askingButton(text, name, { explanation, fields = () => [], work }) {
  return button(text, () => ask(text, name, explanation, fields, work), { name });
}

function ask(verb, title, explanation, fields, work) {
  const dialog = h("dialog", { "aria-label": title });
  let busy = false;
  const draw = (failure) =>
    patch(dialog, form(run,
      h("h2", {}, title), h("p", { class: "muted" }, explanation), fields(),
      failure && notice("error", "That did not work", failure),
      row(button("Close", () => dialog.close()), submit(busy ? "Working…" : verb, busy))));

  async function run(values) {
    if (busy) return;
    busy = true;
    draw();
    try {
      toast(...(await work(values)));
      dialog.close();
    } catch (error) {
      busy = false;
      if (dialog.open) draw(error.message);
      else toast("error", `Could not do this: ${title}`, error.message);
    }
    refreshAll();
  }

  draw();
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
