// The question before an action. It holds:
//   title, verb, explanation; `dangerous` if there is no way back
//   fields(): more of the form
//   check(fields): resolves to `{ says, ready }`, a notice of what would happen and whether there is anything to do
//   work(fields): resolves to a toast. An error leaves the question open

import { h, redraw, render } from "./dom.js";
import { refreshAll } from "./feed.js";
import { restoreFocus } from "./focus.js";
import { toast } from "./toast.js";
import { button, form, notice, row, submit } from "./widgets.js";

const typingPauseMs = 400;
const element = document.querySelector("dialog");
let open = null;

element.addEventListener("cancel", (event) => {
  event.preventDefault();
  closeDialog();
});

export function ask(question) {
  open = { question, ready: !question.check, says: null, busy: false, checks: 0 };
  redraw();
  element.showModal();
  check(open, element.firstChild.elements, 0);
}

export function closeDialog() {
  if (!open) return;
  open = null;
  element.close();
  drawDialog();
  restoreFocus();
}

async function check(state, fields, delayMs) {
  if (!state.question.check || state.busy) return;
  const turn = ++state.checks;
  const current = () => state === open && turn === state.checks;
  Object.assign(state, { ready: false, says: ["quiet", "Checking…"] });
  redraw();
  await new Promise((resolve) => setTimeout(resolve, delayMs));
  if (!current()) return;
  const outcome = await state.question.check(fields).catch((error) => ({ says: ["error", "That would not work", error.message] }));
  if (current()) Object.assign(state, outcome);
  redraw();
}

async function run(state, fields) {
  if (state.busy || !state.ready) return;
  state.busy = true;
  redraw();
  try {
    const outcome = await state.question.work(fields);
    if (state === open) closeDialog();
    toast(...outcome);
  } catch (error) {
    Object.assign(state, { busy: false, says: ["error", "That did not work", error.message] });
    if (state !== open) toast("error", `Could not do this: ${state.question.title}`, error.message);
  }
  redraw();
  refreshAll();
}

function content(state) {
  const { title, verb, explanation, dangerous, fields } = state.question;
  return form({ onsubmit: (values) => run(state, values), oninput: (values) => check(state, values, typingPauseMs) },
    h("h2", { id: "question" }, title),
    h("p", { class: "muted" }, explanation),
    fields?.(),
    h("div", { role: "status" }, state.says && notice(...state.says)),
    row(button("Close", closeDialog), submit(state.busy ? "Working…" : verb, state.busy || !state.ready, dangerous ? "main danger" : "main")));
}

export const drawDialog = () => render(open && content(open), element);
