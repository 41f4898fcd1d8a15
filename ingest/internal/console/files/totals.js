// What has become of a stream's records, and what it holds.

import { h } from "./dom.js";
import { bytes, count, duration, moment, unknown } from "./format.js";
import { body, card, figures } from "./widgets.js";

/** The node counts a record again each time that its letter is replayed. Here it is received once. */
export const received = ({ records, replayed = 0 }) => records.received - replayed;

export function totals(status) {
  const { records, replayed = 0, spilled_bytes: spilled = 0 } = status;
  const { rejected, unavailable, last } = status.health.refused;
  return card("Totals", replayed > 0 && h("small", {}, "A replayed record has a verdict for each try, and is received once."),
    figures({
      "Received": count(received(status)),
      "Written": count(records.written),
      "Queued": count(records.queued),
      "Waiting": count(records.waiting),
      "Failed": count(records.failed),
      "Skipped": count(records.skipped),
      "Unconfirmed": count(records.unconfirmed),
      "Replayed": count(replayed),
    }),
    figures({
      "Held in memory": bytes(status.queued_bytes - spilled + status.waiting_bytes),
      "Held on disk": bytes(spilled),
      "Oldest queued": records.queued > 0 ? duration(status.oldest_seconds) : unknown,
      "Overtook a gap": count(records.overtook),
      "Answered 4xx": count(rejected),
      "Answered 503": count(unavailable),
    }),
    last && body(h("small", {}, `The last refusal, a ${last.status} on ${moment(last.time)}: ${last.reason}`)));
}
