// A stream's order groups that wait for a missing record.

import { askingButton } from "./actions.js";
import { call, path } from "./api.js";
import { h } from "./dom.js";
import { count, digits, moment, plural } from "./format.js";
import { isAdmin } from "./live.js";
import { Pager } from "./pager.js";
import { card, empty, fed, field, none, select, table } from "./widgets.js";

const title = ({ group }) => group || "the whole stream";

function advance(url, stream, group) {
  const whole = stream.outbound === "batch_output";
  const explanation = whole
    ? `The group lacks ${digits(group.expected)}. Its ${plural(group.waiting, "record")} will be written without any number that is missing up to ${digits(group.maximum)}.`
    : `The group expects ${digits(group.expected)}, and goes on from ${digits(group.lowest_waiting)} instead.`;
  return askingButton("Advance", `Advance ${title(group)}`, {
    explanation: `${explanation} A record with a number that was given up is skipped if it arrives later.`,
    async work() {
      // Naming the number gives up the gap on the screen, and never one that has opened since.
      const after = await call("POST", url, { json: { group: group.group, to: whole ? undefined : group.lowest_waiting }, exact: true });
      const done = whole ? `Released all of ${title(group)}` : `Advanced ${title(group)} to ${digits(group.lowest_waiting)}`;
      return after.waiting > 0 ? ["warning", done, `It now expects ${digits(after.expected)}, with ${plural(after.waiting, "record")} waiting.`] : ["good", done];
    },
  });
}

/** Each table of a many-table stream has groups of its own, so the panel shows one of those in which records wait. */
export function groupsPanel(name, findStream) {
  const url = path`v1/streams/${name}/groups`;
  let wanted;
  const stuckTables = () => (findStream().status.tables ?? []).filter(({ records }) => records.waiting > 0).map((each) => each.table);
  const shownTable = () => stuckTables().find((each) => each === wanted) ?? stuckTables()[0];
  const ofTable = () => (shownTable() ? { table: shownTable() } : {});
  let asked = {};
  const feed = new Pager(url, () => ({ stalled: true, limit: 20, ...asked }), "groups", { everyMs: 2000 });

  function list(stream, groups) {
    const advanceURL = `${url}/advance?${new URLSearchParams(asked)}`;
    return table(groups, ({ group, partition }) => `${partition} ${group}`, [
      ["Group", title, "wrap"],
      ["Partition", ({ partition }) => partition, "number"],
      ["Expects", ({ expected }) => digits(expected), "number"],
      ["Lowest waiting", ({ lowest_waiting: lowest }) => digits(lowest), "number"],
      ["Records waiting", ({ waiting }) => count(waiting), "number"],
      ["Since", ({ waiting_since: since }) => (since ? moment(since) : none()), "number"],
      isAdmin() && ["Action", (group) => advance(advanceURL, stream, group), "actions"],
    ]);
  }

  function chooseTable({ target }) {
    wanted = target.value;
    feed.restart();
  }

  const nothing = () => empty("No group is waiting for a missing record.");
  const idle = () => findStream().table.includes("${") && !shownTable();
  const draw = (stream) => card("Stuck groups", [],
    shownTable() && h("div", { class: "filters" },
      field("Table", select({ name: "stuck-table", value: shownTable(), onchange: chooseTable }, stuckTables().map((each) => [each, each])))),
    idle() ? nothing() : fed(feed, ({ groups }) => (groups.length > 0 ? list(stream, groups) : nothing())),
    feed.buttons());

  return {
    draw,
    get feeds() {
      // One table's groups must never stand beside buttons that act on another's.
      if (asked.table !== shownTable()) feed.stop();
      asked = ofTable();
      return idle() ? [] : [feed];
    },
  };
}
