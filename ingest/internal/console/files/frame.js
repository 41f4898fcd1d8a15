// What stands round every page: the bar, and the warnings about the cluster as a whole.

import { h } from "./dom.js";
import { duration } from "./format.js";
import { caller, cluster, quorum } from "./live.js";
import { session, signOut } from "./session.js";
import { badge, button, notice, row } from "./widgets.js";

const sections = { Cluster: "#/cluster", Streams: "#/streams", API: "#/api" };
const quorumBadges = { held: ["good", "Quorum"], electing: ["info", "Electing"], lost: ["error", "No quorum"] };

function health() {
  if (cluster.error) return badge("error", "No answer");
  if (!cluster.data) return badge("quiet", "Connecting");
  const [tone, text] = quorumBadges[quorum.state];
  return badge(tone, `${text} · via ${cluster.data.node}`);
}

function who({ name, roles, anonymous }) {
  return h("small", { class: "who" }, anonymous ? "No tokens: everyone is an admin" : [h("strong", {}, name), ` · ${roles.join(", ")}`]);
}

export function bar(section) {
  const links = Object.entries(sections).map(([name, href]) => h("a", { href, "aria-current": name === section ? "page" : null }, name));
  return [
    h("div", { class: "brand" }, h("img", { src: "console/logo.svg", alt: "", width: 26, height: 26 }), "Kudu Gateway"),
    h("nav", {}, links),
    !session.locked && row(health(), caller.data && who(caller.data), session.token && button("Sign out", () => signOut())),
  ];
}

export function warnings() {
  const { data, error, time } = cluster;
  if (error) {
    const last = data && `All below is what it said ${duration((Date.now() - time) / 1000)} ago. The other nodes' names link to their consoles.`;
    return notice("error", "The cluster's state cannot be read", [`${error.message} The console keeps trying.`, last]);
  }
  if (caller.error && !caller.data) return notice("error", "Your roles cannot be read", caller.error.message);
  return data && quorum.state === "lost" && notice("error", "No quorum",
    `Node ${data.node} sees no coordinator, or a partition without an owner. Requests that need them wait, and then get a 503. ` +
    "The doctor, on the Cluster page, says what to do.");
}
