// The part of the address after the #, which says what is shown: `/section/name/part?choices`.

import { redraw } from "./dom.js";

function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment; // A name with a bare %, typed by hand.
  }
}

function split() {
  const [, path, query] = location.hash.match(/^([^?]*)\??(.*)$/s);
  return [path, new URLSearchParams(query)];
}

export const segments = () => split()[0].split("/").slice(1).map(decode);
export const streamAddress = (name, part = "") => `#/streams/${encodeURIComponent(name)}${part}`;

/** A search, an order or a page. Kept in the address, it outlasts Back and a reload. */
export const choice = (name) => split()[1].get(name) ?? "";

export function choose(changes) {
  const [path, query] = split();
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  history.replaceState(history.state, "", query.size > 0 ? `${path}?${query}` : path);
  redraw();
}

/** Notes in the browser's history where the reader was when they followed a link. */
export function keepPlace({ target }) {
  const link = target.closest("a[href^='#']");
  if (link) history.replaceState({ scrollY, link: link.getAttribute("href") }, "");
}

export function restorePlace(main) {
  const { scrollY: top = 0, link } = history.state ?? {};
  const followed = [...main.querySelectorAll("a")].find((each) => each.getAttribute("href") === link);
  (followed ?? main.querySelector("[data-first]") ?? main).focus({ preventScroll: true });
  scrollTo(0, top);
}
