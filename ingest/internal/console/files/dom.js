// The view library. Preact makes a text node of every string, and changes only what differs between two drawings.
// Its file is dist/preact.module.js of the npm package, unchanged; preact-LICENSE.txt is its licence.

export { h, render } from "./preact-10.29.8.js";

/** Asks for the page to be drawn again. */
export const redraw = () => dispatchEvent(new Event("redraw"));
