// A feed over a route that answers in pages.

import { call } from "./api.js";
import { Feed } from "./feed.js";
import { button } from "./widgets.js";

export class Pager extends Feed {
  #cursors;

  constructor(url, query, everyMs) {
    const cursors = [];
    const place = () => new URLSearchParams({ ...query, ...(cursors.length > 0 && { after: cursors.at(-1) }) });
    super(() => call("GET", `${url}?${place()}`, { exact: true }), everyMs);
    this.#cursors = cursors;
  }

  get onFirstPage() {
    return this.#cursors.length === 0;
  }

  buttons() {
    const next = this.data?.next;
    const turn = (change) => () => {
      change(this.#cursors);
      this.refresh();
    };
    return [
      !this.onFirstPage && button("Previous page", turn((cursors) => cursors.pop())),
      next ? button("Next page", turn((cursors) => cursors.at(-1) === next || cursors.push(next))) : null,
    ];
  }
}
