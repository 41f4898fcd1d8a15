// How the cluster and its streams are doing. The node judges that; the console only shows it.

import { streamAddress } from "./address.js";
import { h } from "./dom.js";
import { badge, chip, notice, row } from "./widgets.js";

/** A stream's states, worst first, with their tones. */
export const streamStates = { refusing: "error", stalled: "error", unknown: "warning", paused: "quiet", warning: "warning", running: "good" };

const severityTones = { error: "error", warning: "warning", note: "quiet" };

export const streamLink = (name) => h("a", { href: streamAddress(name) }, name);
export const stateBadge = ({ health }) => badge(streamStates[health.state] ?? "quiet", health.state);

/** Two nodes or streams can have a finding in the same words, so each says whose it is. */
export function findingNotice({ severity, node, stream, table, problem, remedy }) {
  const tone = severityTones[severity] ?? "warning";
  const whose = (node || stream || table) && row(node && chip(tone, `Node ${node}`), stream && streamLink(stream), table && chip(tone, `Table ${table}`));
  return notice(tone, problem, [remedy, whose]);
}
