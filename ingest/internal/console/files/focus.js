// Keeps the keyboard's place. A browser drops the focus when its element is moved or removed, as a replayed letter's
// button is, and the next Tab then starts from the top.

let holders = []; // the element of the page that had the focus last, and the regions round it

export function noteFocus({ target }) {
  if (!target.closest("main, #bar")) return;
  holders = [target];
  for (let region = target; (region = region.parentElement.closest("[tabindex]")); ) holders.push(region);
}

export function restoreFocus() {
  holders.find((each) => each.isConnected)?.focus({ preventScroll: true });
}

/** Runs a change of the page, and gives the focus back if that took it away. */
export function keepingFocus(change) {
  const had = document.activeElement !== document.body;
  change();
  if (had && document.activeElement === document.body) restoreFocus();
}
