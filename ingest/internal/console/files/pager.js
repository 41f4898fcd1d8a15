// Long lists, a page at a time.

import { call } from "./api.js";
import { h } from "./dom.js";
import { Feed } from "./feed.js";
import { count } from "./format.js";
import { button, row } from "./widgets.js";

function turnButtons(previous, next, between) {
  const turn = (text, work) => button(text, work, { off: !work, kind: "repeats" });
  return (previous || next) && h("div", { class: "pages" }, row(turn("Previous page", previous), between, turn("Next page", next)));
}

/** Returns the items of a page, counted from 0, and the buttons that call `turnTo` with another. */
export function pageOf(items, wanted, size, turnTo) {
  const last = Math.max(0, Math.ceil(items.length / size) - 1);
  const page = Math.max(0, Math.min(Math.trunc(wanted) || 0, last));
  const shown = items.slice(page * size, (page + 1) * size);
  const place = h("small", {}, `${count(page * size + 1)} to ${count(page * size + shown.length)} of ${count(items.length)}`);
  return [shown, turnButtons(page > 0 && (() => turnTo(page - 1)), page < last && (() => turnTo(page + 1)), place)];
}

/** A feed over a route that answers in pages, with its items under `list`. `query()` returns its parameters. */
export class Pager extends Feed {
  #cursors;

  constructor(url, query, list, options) {
    const cursors = [];
    async function load() {
      const after = cursors.at(-1);
      const page = await call("GET", `${url}?${new URLSearchParams({ ...query(), ...(after && { after }) })}`, { exact: true });
      // A later page that has been emptied says nothing of those before it.
      if (page[list].length > 0 || !after || after !== cursors.at(-1)) return page;
      cursors.pop();
      return load();
    }
    super(load, options);
    this.#cursors = cursors;
  }

  restart() {
    this.#cursors.length = 0;
    super.restart();
  }

  buttons() {
    const [cursors, next] = [this.#cursors, this.data?.next];
    const turn = (change) => () => {
      change();
      this.refresh();
    };
    return turnButtons(cursors.length > 0 && turn(() => cursors.pop()), next && turn(() => cursors.at(-1) === next || cursors.push(next)));
  }
}
