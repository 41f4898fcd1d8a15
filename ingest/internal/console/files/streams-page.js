// The list of streams. Its search, order and page are kept in the address.

import { choice, choose } from "./address.js";
import { spark } from "./chart.js";
import { h } from "./dom.js";
import { stateBadge, streamLink, streamStates } from "./findings.js";
import { compact, count, duration, plural, shellWord } from "./format.js";
import { isAdmin, streams } from "./live.js";
import { pageOf } from "./pager.js";
import { pointsOf, trafficCharts, written } from "./traffic.js";
import { button, card, empty, fed, field, heading, linkButton, none, row, search, select, table } from "./widgets.js";

const pageSize = 50;
const sparkPoints = 60;
const stateNames = Object.keys(streamStates);
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

/** What each order ranks a stream by. The highest come first, and equal ones by name. */
const orders = {
  "Stream": () => 0,
  "State": ({ health }) => -stateNames.indexOf(health.state),
  "Records/s": ({ id }) => pointsOf(id, 1).at(-1)?.written ?? 0,
  "Written": ({ records }) => records.written,
  "Failed": ({ records }) => records.failed,
  "Queued": ({ records }) => records.queued,
  "Waiting": ({ records }) => records.waiting,
  "Kafka lag": ({ source }) => source?.lag ?? -1,
  "Oldest": ({ oldest_seconds: seconds }) => seconds,
};

const order = () => (Object.hasOwn(orders, choice("sort")) ? choice("sort") : "Stream");
const narrow = (changes) => choose({ ...changes, page: "" });

export const streamsPage = () => ({ title: "Streams", section: "Streams", feeds: [], draw });

function draw() {
  return [
    heading("Streams", "All streams together, over the whole cluster", isAdmin() && linkButton("New stream", "#/new-stream")),
    trafficCharts(),
    card("All streams", [], fed(streams, (data) => (data.streams.length > 0 ? list(data.streams) : firstSteps()))),
  ];
}

function firstSteps() {
  const base = new URL(".", location).href;
  return empty("There are no streams yet. Make a table, and a stream that writes to it. If the node has tokens, add an admin's to each command.", [
    `gateway table create orders --from orders.json --key id --url ${shellWord(base)}`,
    `curl -X PUT ${shellWord(`${base}v1/streams/orders`)} -d '{"table": "orders"}'`,
  ].join("\n"));
}

function chosen(all) {
  const [words, state, rank] = [choice("search").toLowerCase().split(/\s+/), choice("state"), orders[order()]];
  const text = ({ name, table: target, source, status }) =>
    [name, target, ...(source?.kafka?.topics ?? []), ...(status.tables ?? []).map((each) => each.table)].join(" ").toLowerCase();
  return all
    .filter((stream) => (!state || stream.status.health.state === state) && words.every((word) => text(stream).includes(word)))
    .map((stream) => ({ ...stream, rank: rank(stream.status) }))
    .sort((a, b) => b.rank - a.rank || byName(a.name, b.name));
}

function controls(all) {
  const inState = (state) => all.filter(({ status }) => status.health.state === state).length;
  const states = [["", `Any (${count(all.length)})`], ...stateNames.map((state) => [state, `${state} (${count(inState(state))})`])];
  const chooser = (name, value, options) => select({ name, value, onchange: ({ target }) => narrow({ [name]: target.value }) }, options);
  return h("div", { class: "filters" },
    search("Name, table or topic", choice("search"), (text) => narrow({ search: text })),
    field("State", chooser("state", choice("state"), states)),
    field("Sort by", chooser("sort", order(), Object.keys(orders).map((title) => [title, title]))));
}

function rate({ status }) {
  const points = pointsOf(status.id, sparkPoints);
  return row(spark(points, written), h("span", { class: "rate" }, compact(points.at(-1)?.written)));
}

function target({ operation, table: name, status }) {
  return `${operation} → ${name}${status.tables ? ` · ${plural(status.tables.length, "table")}` : ""}`;
}

function list(all) {
  // A sum that leaves out partitions is only a lower bound.
  const total = (name) => ({ status }) => `${status.unreachable_partitions ? "≥ " : ""}${count(status.records[name])}`;
  const sortable = (title, cell, kind = "number") =>
    [title, cell, kind, button(title, () => narrow({ sort: title }), { name: `Sort by ${title}`, kind: title === order() ? "sort chosen" : "sort" })];
  const [shown, pages] = pageOf(chosen(all), Number(choice("page")), pageSize, (page) => choose({ page }));
  const columns = [
    sortable("Stream", (stream) => [streamLink(stream.name), h("small", {}, target(stream))], "wrap"),
    sortable("State", ({ status }) => [stateBadge(status), h("small", { class: "clamped" }, status.health.findings[0]?.problem)], "wrap"),
    sortable("Records/s", rate),
    ...["Written", "Failed", "Queued", "Waiting"].map((title) => sortable(title, total(title.toLowerCase()))),
    all.some(({ source }) => source?.kafka) && sortable("Kafka lag", ({ status }) => (status.source?.lag >= 0 ? count(status.source.lag) : none())),
    sortable("Oldest", ({ status }) => (status.records.queued > 0 ? duration(status.oldest_seconds) : none())),
  ];
  return [controls(all), shown.length > 0 ? table(shown, (stream) => stream.name, columns) : empty("No stream matches."), pages];
}
