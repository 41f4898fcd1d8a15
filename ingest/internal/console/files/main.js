// Chooses the page by the address, and draws it whenever something changes.
// A page is `{ title, section, feeds, draw() }`.

import { clusterPage } from "./cluster-page.js";
import { patch } from "./dom.js";
import { follow } from "./feed.js";
import { bar, warnings } from "./frame.js";
import { cluster, streams } from "./live.js";
import { session } from "./session.js";
import { signInPage } from "./sign-in-page.js";
import { streamPage } from "./stream-page.js";
import { streamsPage } from "./streams-page.js";

const main = document.querySelector("main");
let page;

function choosePage() {
  const [, section, name] = location.hash.split("/");
  if (session.locked) return signInPage();
  if (section !== "streams") return clusterPage();
  try {
    return name ? streamPage(decodeURIComponent(name)) : streamsPage();
  } catch {
    return streamPage(name); // A name with a bare %, typed by hand.
  }
}

function draw() {
  // The first answer says whether a token is needed, so nothing else is asked before it.
  const connected = cluster.data !== null;
  follow(session.locked ? [] : [cluster, ...(connected ? [streams, ...page.feeds] : [])]);
  patch(document.getElementById("bar"), bar(page.section));
  patch(main, warnings(), (session.locked || connected) && page.draw());
}

function open() {
  page = choosePage();
  document.title = `${page.title} · Kudu Gateway`;
  document.querySelector("dialog")?.close();
  main.replaceChildren();
  draw();
}

function navigate() {
  open();
  scrollTo(0, 0);
  (main.querySelector("[data-first]") ?? main).focus({ preventScroll: true });
}

addEventListener("redraw", draw);
addEventListener("hashchange", navigate);
addEventListener("sessionchange", navigate);
open();
