// Says in a word, or in a notice, how a stream is doing.

import { h } from "./dom.js";
import { plural } from "./format.js";
import { badge, notice } from "./widgets.js";

export const streamLink = (name, text = name) => h("a", { href: `#/streams/${encodeURIComponent(name)}` }, text);

export function stateBadge(status) {
  if (status.paused) return badge("quiet", "paused");
  if (status.stall) return badge("error", "stalled");
  if (status.unreachable_partitions) return badge("warning", "partly unknown");
  if (status.source?.error) return badge("warning", "source held up");
  return status.records.waiting > 0 ? badge("warning", "waiting") : badge("good", "running");
}

/** What the cluster's page says of a stream that needs a look. */
export function streamNotices({ name, status: { stall, paused, source, records } }) {
  const open = streamLink(name, "Open");
  open.className = "aside";
  if (stall) return notice("error", `Stream ${name} is stalled`, stall, open);
  if (paused) return notice("quiet", `Stream ${name} is paused`, `${plural(records.queued, "record")} queued.`, open);
  if (source?.error) return notice("warning", `The source of ${name} is held up`, source.error, open);
  return records.waiting > 0 && notice("warning", `Stream ${name} waits for order`, `${plural(records.waiting, "record")} behind a gap.`, open);
}
