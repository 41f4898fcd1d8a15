// Chooses the page by the address, and draws it whenever something changes.
// A page is `{ title, section, feeds, draw() }`, and `isPublic` if it needs no token.

import { keepPlace, restorePlace, segments } from "./address.js";
import { apiPage } from "./api-page.js";
import { clusterPage } from "./cluster-page.js";
import { closeDialog, drawDialog } from "./dialog.js";
import { h, render } from "./dom.js";
import { editorPage } from "./editor-page.js";
import { follow } from "./feed.js";
import { keepingFocus, noteFocus } from "./focus.js";
import { bar, warnings } from "./frame.js";
import { caller, cluster, streams } from "./live.js";
import { session } from "./session.js";
import { signInPage } from "./sign-in-page.js";
import { streamPage } from "./stream-page.js";
import { streamsPage } from "./streams-page.js";

const main = document.querySelector("main");
let page;
let visits = 0;

function choosePage() {
  const [section, name, part] = segments();
  if (section === "api") return apiPage();
  if (session.locked) return signInPage();
  if (section === "new-stream") return editorPage();
  if (section !== "streams") return clusterPage();
  if (!name) return streamsPage();
  return part === "edit" ? editorPage(name) : streamPage(name);
}

function draw() {
  // The first answer says whether a token is needed, so nothing else is asked before it.
  const shared = session.locked ? [] : [cluster, ...(cluster.data ? [caller, streams] : [])];
  const ready = session.locked || page.isPublic || (cluster.data && caller.data);
  follow([...shared, ...(ready ? page.feeds : [])]);
  main.classList.toggle("stale", Boolean(cluster.error));
  keepingFocus(() => {
    render(bar(page.section), document.getElementById("bar"));
    render(h("div", { key: visits, class: "stack" }, warnings(), ready && page.draw()), main);
    drawDialog();
  });
}

function open() {
  [page, visits] = [choosePage(), visits + 1];
  document.title = `${page.title} · Kudu Gateway`;
  closeDialog();
  draw();
}

function navigate() {
  open();
  restorePlace(main);
}

/** The first press may have put another button in the same place, so a double click or a held key presses once. */
function pressOnce(event) {
  if ((event.detail > 1 || (event.repeat && event.key === "Enter")) && event.target.closest("button:not(.repeats)")) {
    event.preventDefault();
    event.stopPropagation();
  }
}

history.scrollRestoration = "manual";
addEventListener("click", pressOnce, { capture: true });
addEventListener("keydown", pressOnce, { capture: true });
addEventListener("click", keepPlace);
addEventListener("focusin", noteFocus);
// A file that is dropped beside its box would replace the console.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("redraw", draw);
addEventListener("hashchange", navigate);
addEventListener("sessionchange", navigate);
setInterval(() => cluster.error && draw(), 1000); // No answer draws the page then, and its ages must go on.
main.replaceChildren();
open();
