// The cluster: its traffic, nodes and partitions, and the doctor's findings.

import { call } from "./api.js";
import { drainOrUndrain, transferPartition, transferRole } from "./cluster-actions.js";
import { h } from "./dom.js";
import { Feed } from "./feed.js";
import { count, plural, unknown } from "./format.js";
import { cluster, streams } from "./live.js";
import { streamNotices } from "./stream-state.js";
import { trafficCharts } from "./traffic.js";
import { badge, body, card, chip, empty, fed, heading, notice, row, table } from "./widgets.js";

const stateTones = { up: "good", joining: "info", draining: "warning", drained: "quiet", leaving: "warning", unreachable: "error" };
const none = () => h("span", { class: "muted" }, unknown);

export function clusterPage() {
  const doctor = new Feed(() => call("GET", "v1/cluster/doctor"), 5000);
  return { title: "Cluster", section: "Cluster", feeds: [doctor], draw: () => draw(cluster.data, doctor) };
}

function draw(view, doctor) {
  const up = view.nodes.filter(({ state }) => state !== "unreachable").length;
  return [
    heading("Cluster", `${up} of ${plural(view.nodes.length, "node")} reachable · ${plural(view.partitions.length, "partition")}`,
      transferRole(view, "primary"), transferRole(view, "coordinator")),
    trafficCharts(),
    card("Nodes", [], nodes(view)),
    h("div", { key: "details", class: "halves" },
      card("Partitions", [], partitions(view)),
      card("Doctor", [], fed(doctor, findings))),
  ];
}

/** Links to another node's console, which is the way out when this node is the one cut off. */
function nodeName({ id, url }, view) {
  if (id === view.node) return [h("strong", {}, id), h("span", { class: "muted" }, " (this node)")];
  return /^https?:\/\//.test(url) ? h("a", { href: url }, id) : h("strong", {}, id);
}

function nodes(view) {
  return table(view.nodes, (node) => node.id, [
    ["Node", (node) => nodeName(node, view)],
    ["State", ({ state }) => badge(stateTones[state] ?? "quiet", state)],
    ["Primary", ({ primary }) => (primary ? chip("info", "Primary") : none())],
    ["Coordinator", ({ coordinator }) => (coordinator ? chip("special", "Coordinator") : none())],
    ["Owns partitions", ({ owns }) => (owns.length > 0 ? owns.join(", ") : none())],
    ["Cluster address", ({ address }) => h("code", {}, address)],
    ["Lag, entries", ({ state, lag }) => (state === "unreachable" ? none() : count(lag)), "number"],
    ["Action", drainOrUndrain, "number"],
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
    ["Action", (partition) => transferPartition(view, partition), "number"],
  ]);
}

function findings({ findings: found }) {
  const notices = found.map(({ severity, problem, remedy }) => notice(severity, problem, remedy));
  return body(
    notices.length > 0 ? notices : notice("good", "The cluster is healthy", "The doctor finds nothing wrong with the nodes or with reaching Kudu."),
    streams.data?.streams.map(streamNotices));
}
