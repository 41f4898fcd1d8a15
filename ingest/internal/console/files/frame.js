// What stands round every page: the bar, and the warnings about the cluster as a whole.

import { h } from "./dom.js";
import { cluster } from "./live.js";
import { session, signOut } from "./session.js";
import { badge, button, notice, row } from "./widgets.js";

const sections = { Cluster: "#/cluster", Streams: "#/streams" };

function health() {
  if (cluster.error) return badge("error", "No answer");
  if (!cluster.data) return badge("quiet", "Connecting");
  return cluster.data.quorum ? badge("good", `Quorum · via ${cluster.data.node}`) : badge("error", `No quorum · via ${cluster.data.node}`);
}

export function bar(section) {
  const brand = h("div", { class: "brand" }, h("img", { src: "console/logo.svg", alt: "", width: 26, height: 26 }), "Kudu Gateway");
  if (session.locked) return brand;
  const links = Object.entries(sections).map(([name, href]) => h("a", { href, "aria-current": name === section && "page" }, name));
  return [
    brand,
    h("nav", {}, links, h("a", { href: "openapi.yaml" }, "API")),
    row(health(), session.token && button("Sign out", () => signOut())),
  ];
}

export function warnings() {
  const { data, error } = cluster;
  if (error) {
    const advice = data ? "The console keeps trying, and shows what it saw last. The other nodes' names link to their consoles." : "The console keeps trying.";
    return notice("error", "The cluster's state cannot be read", [error.message, advice]);
  }
  return data && !data.quorum && notice("error", "No quorum",
    `Node ${data.node} sees no coordinator, or a partition without an owner. Requests that need them wait, and then get a 503. ` +
    "The doctor, on the Cluster page, says what to do.");
}
