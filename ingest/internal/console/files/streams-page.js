// The list of streams.

import { spark } from "./chart.js";
import { h } from "./dom.js";
import { compact, count, duration, shellWord, unknown } from "./format.js";
import { streams } from "./live.js";
import { stateBadge, streamLink } from "./stream-state.js";
import { pointsOf, trafficCharts, written } from "./traffic.js";
import { card, empty, fed, heading, row, table } from "./widgets.js";

export const streamsPage = () => ({ title: "Streams", section: "Streams", feeds: [], draw });

function draw() {
  return [
    heading("Streams", "All streams together, over the whole cluster"),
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

function rate({ status }) {
  const points = pointsOf(status.id);
  return row(spark(points, written), h("span", { class: "rate" }, compact(points.at(-1)?.written)));
}

function list(items) {
  // A sum that leaves out partitions is only a lower bound.
  const total = (name) => ({ status }) => `${status.unreachable_partitions ? "≥ " : ""}${count(status.records[name])}`;
  return table(items, (stream) => stream.name, [
    ["Stream", ({ name, table: target, operation }) => [streamLink(name), h("small", {}, `${operation} → ${target}`)], "wrap"],
    ["State", ({ status }) => [stateBadge(status), status.stall && h("small", {}, status.stall)], "wrap"],
    ["Records/s", rate, "number"],
    ["Written", total("written"), "number"],
    ["Failed", total("failed"), "number"],
    ["Queued", total("queued"), "number"],
    ["Waiting", total("waiting"), "number"],
    ["Oldest", ({ status }) => (status.records.queued > 0 ? duration(status.oldest_seconds) : unknown), "number"],
  ]);
}
