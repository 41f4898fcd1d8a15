// A stream's dead letters, oldest first.

import { actionButton, askingButton } from "./actions.js";
import { call, path } from "./api.js";
import { h } from "./dom.js";
import { moment } from "./format.js";
import { Pager } from "./pager.js";
import { describeReceipt } from "./receipt.js";
import { card, chip, empty, fed, table } from "./widgets.js";

const charactersShown = 4000;

function record(letter) {
  const text = JSON.stringify(letter.record);
  const cut = text.length > charactersShown;
  return [h("pre", {}, text.slice(0, charactersShown)), cut && h("small", {}, "Cut short here; gateway dead-letters list --json has all of it.")];
}

export function deadLettersPanel(stream) {
  const url = path`v1/streams/${stream}/dead-letters`;
  const feed = new Pager(url, { limit: 10 }, 5000);
  const replay = (json) => async () => describeReceipt("Replayed", await call("POST", `${url}/replay`, { json }));

  const list = (letters) => table(letters, (letter) => letter.id, [
    ["When", ({ time, batch, index }) => [moment(time), h("small", {}, `record ${index} of ${batch}`)], "wrap"],
    ["Why", ({ code, column, message }) => [chip("error", code), h("small", {}, column && !message.includes(`"${column}"`) ? `${column}: ${message}` : message)], "wrap"],
    ["Record", record, "wrap"],
    ["Action", ({ id, batch, index }) => actionButton("Replay", `Replay record ${index} of ${batch}`, replay({ ids: [id] })), "number"],
  ]);

  const replayAll = () => askingButton("Replay all", "Replay all dead letters", {
    explanation: "Every dead letter of this stream, on any page, joins the tail of its queue. One that fails again stays a dead letter, and so does one whose key may have been written since.",
    work: replay({}),
  });

  const nothing = () => empty(feed.onFirstPage ? "No dead letters. A record that cannot be written shows up here, with the reason." : "No more dead letters.");
  const draw = () => card("Dead letters", [feed.buttons(), feed.data?.dead_letters.length > 0 && replayAll()],
    fed(feed, ({ dead_letters: letters }) => (letters.length > 0 ? list(letters) : nothing())));
  return { feed, draw };
}
