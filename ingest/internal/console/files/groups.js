// A stream's order groups that wait behind a gap.

import { askingButton } from "./actions.js";
import { call, path } from "./api.js";
import { count, digits, moment, unknown } from "./format.js";
import { Pager } from "./pager.js";
import { card, empty, fed, table } from "./widgets.js";

const title = ({ group }) => group || "the whole stream";

export function groupsPanel(stream) {
  const url = path`v1/streams/${stream}/groups`;
  const feed = new Pager(url, { stalled: true, limit: 20 }, 2000);

  // Naming the number gives up the gap on the screen, and never one that has opened since.
  const advance = (group) => askingButton("Advance", `Advance ${title(group)}`, {
    explanation: `The group expects ${digits(group.expected)}, and goes on from ${digits(group.lowest_waiting)} instead. ` +
      "A record with a lower number that arrives later is skipped.",
    async work() {
      await call("POST", `${url}/advance`, { json: { group: group.group, to: group.lowest_waiting } });
      return ["good", `Advanced ${title(group)} to ${digits(group.lowest_waiting)}`];
    },
  });

  const list = (groups) => table(groups, ({ group, partition }) => `${partition} ${group}`, [
    ["Group", title, "wrap"],
    ["Partition", ({ partition }) => partition, "number"],
    ["Expects", ({ expected }) => digits(expected), "number"],
    ["Lowest waiting", ({ lowest_waiting: lowest }) => digits(lowest), "number"],
    ["Records waiting", ({ waiting }) => count(waiting), "number"],
    ["Since", ({ waiting_since: since }) => (since ? moment(since) : unknown), "number"],
    ["Action", (group) => group.lowest_waiting !== undefined && advance(group), "number"],
  ]);

  const nothing = () => empty(feed.onFirstPage ? "No group is waiting for a missing record." : "No more groups are waiting.");
  return { feed, draw: () => card("Stuck groups", feed.buttons(), fed(feed, ({ groups }) => (groups.length > 0 ? list(groups) : nothing()))) };
}
