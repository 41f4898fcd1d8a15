// Each table of a stream that has many.

import { h, redraw } from "./dom.js";
import { count, duration, plural } from "./format.js";
import { mayRead } from "./live.js";
import { pageOf } from "./pager.js";
import { received } from "./totals.js";
import { badge, button, card, empty, none, search, table } from "./widgets.js";

const pageSize = 15;

export function tablesPanel(showLetters) {
  let [text, page] = ["", 0];

  function change(newText, newPage) {
    [text, page] = [newText, newPage];
    redraw();
  }

  const total = (name) => ({ records }) => count(records[name]);
  const lettersButton = ({ table: name }) => button("Dead letters", () => showLetters(name), { name: `Dead letters of ${name}` });

  function draw({ status: { tables } }) {
    const found = tables.filter((each) => each.table.toLowerCase().includes(text.toLowerCase()));
    const stalledFirst = found.toSorted((a, b) => Boolean(b.stall) - Boolean(a.stall));
    const [shown, pages] = pageOf(stalledFirst, page, pageSize, (to) => change(text, to));
    return card("Tables", h("small", {}, plural(tables.length, "table")),
      tables.length > pageSize && h("div", { class: "filters" }, search("Name", text, (typed) => change(typed, 0))),
      shown.length === 0 ? empty("No table matches.") : table(shown, (each) => each.table, [
        ["Table", ({ table: name, stall }) => [h("strong", {}, name), stall && [" ", badge("error", "stalled"), h("small", {}, stall)]], "wrap"],
        ["Received", (each) => count(received(each)), "number"],
        ...["Written", "Failed", "Queued", "Waiting"].map((title) => [title, total(title.toLowerCase()), "number"]),
        ["Oldest", ({ records, oldest_seconds: seconds }) => (records.queued > 0 ? duration(seconds) : none()), "number"],
        mayRead() && ["Action", lettersButton, "actions"],
      ]),
      pages);
  }
  return { feeds: [], draw };
}
