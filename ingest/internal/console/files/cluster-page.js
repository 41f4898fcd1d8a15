// The cluster: its traffic, nodes and partitions, and the doctor's findings.

import { call } from "./api.js";
import { drainOrUndrain, transferPartition, transferRole } from "./cluster-actions.js";
import { h } from "./dom.js";
import { Feed } from "./feed.js";
import { findingNotice } from "./findings.js";
import { bytes, count, plural } from "./format.js";
import { cluster, isAdmin } from "./live.js";
import { trafficCharts } from "./traffic.js";
import { badge, body, card, chip, empty, heading, none, notice, row, table } from "./widgets.js";

const stateTones = { up: "good", joining: "info", draining: "warning", drained: "quiet", leaving: "warning", unreachable: "error" };
const diskTones = { ok: "good", tight: "warning", full: "error" };

export function clusterPage() {
  const doctor = new Feed(() => call("GET", "v1/cluster/doctor"), { everyMs: 5000 });
  return { title: "Cluster", section: "Cluster", feeds: [doctor], draw: () => draw(cluster.data, doctor) };
}

function draw(view, doctor) {
  const up = view.nodes.filter(({ reachable }) => reachable).length;
  const role = (name, tone, title) => h("div", { class: "role" }, chip(tone, title), h("strong", {}, view[name] || "none"), isAdmin() && transferRole(view, name));
  return [
    heading("Cluster", `${up} of ${plural(view.nodes.length, "node")} reachable · ${plural(view.partitions.length, "partition")}`,
      role("primary", "info", "Primary"), role("coordinator", "special", "Coordinator")),
    card("Doctor", [], findings(doctor)),
    trafficCharts(),
    card("Nodes", [], nodes(view)),
    card("Partitions", [], partitions(view)),
  ];
}

/** Good news that is out of date is not shown at all. */
function findings({ data, error: own }) {
  const error = own ?? cluster.error;
  if (!data && !error) return empty("Loading…");
  const found = data?.findings ?? [];
  return body(
    error && notice("error", "The doctor cannot be asked", [error.message, found.length > 0 && "These are its last findings."]),
    !error && found.every(({ severity }) => severity === "note") &&
      notice("good", "The cluster is healthy", "The doctor finds nothing wrong with the nodes, the streams or Kudu."),
    found.length > 0 && h("div", { class: "stack findings" }, found.map(findingNotice)));
}

/** Links to another node's console, which is the way out when this node is the one cut off. */
function nodeName({ id, url }, view) {
  if (id === view.node) return [h("strong", {}, id), h("span", { class: "muted" }, " (this node)")];
  return /^https?:\/\//.test(url) ? h("a", { href: url }, id) : h("strong", {}, id);
}

/** A node has one state, but can be down, drained and leaving at once. */
function states({ state, reachable, drained }) {
  const all = new Set([!reachable && "unreachable", state, drained && state !== "draining" && "drained"].filter(Boolean));
  return row([...all].map((each) => badge(stateTones[each] ?? "quiet", each)));
}

function roles({ primary, coordinator }) {
  return primary || coordinator ? row(primary && chip("info", "Primary"), coordinator && chip("special", "Coordinator")) : none();
}

function disk({ disk: room }) {
  if (!room) return none();
  return [
    row(`${bytes(room.used_bytes)} of ${bytes(room.limit_bytes)}`, room.state !== "ok" && badge(diskTones[room.state], room.state)),
    h("small", {}, `${bytes(room.free_bytes)} free on its volume`),
  ];
}

function nodes(view) {
  return table(view.nodes, (node) => node.id, [
    ["Node", (node) => [nodeName(node, view), h("small", {}, node.address)]],
    ["State", states],
    ["Roles", roles],
    ["Owns partitions", ({ owns }) => (owns.length > 0 ? owns.join(", ") : none()), "wrap short"],
    ["Disk", disk],
    ["Lag, entries", ({ reachable, lag }) => (reachable ? count(lag) : none()), "number"],
    isAdmin() && ["Action", drainOrUndrain, "actions"],
  ]);
}

function replica({ owner, lag = {} }, node) {
  if (!Object.hasOwn(lag, node)) return chip("error", `${node} · silent`);
  return chip(node === owner ? "good" : "quiet", lag[node] > 0 ? `${node} · ${count(lag[node])} behind` : node);
}

function partitions(view) {
  if (view.partitions.length === 0) return empty("This node has not founded or joined a cluster yet. The doctor says what it waits for.");
  return table(view.partitions, (partition) => partition.id, [
    ["Partition", ({ id }) => id],
    ["Owner", ({ owner }) => (owner ? h("strong", {}, owner) : badge("error", "no owner"))],
    ["Replicas and lag", (partition) => row(partition.replicas.map((node) => replica(partition, node)))],
    ["Term", ({ term }) => count(term), "number"],
    isAdmin() && ["Action", (partition) => transferPartition(view, partition), "actions"],
  ]);
}
