// The three charts, of one stream or of all.

import { chart } from "./chart.js";
import { h } from "./dom.js";
import { blankPoint } from "./history.js";
import { cluster, history, streams } from "./live.js";

export const written = { field: "written", tone: "good" };

/** While the node does not answer, the latest figure is unknown. */
export function pointsOf(streamID, most) {
  const points = history.points(streamID, most);
  return streams.error || cluster.error ? [...points, blankPoint(Date.now())] : points;
}

export function trafficCharts(streamID) {
  const points = pointsOf(streamID);
  return h("div", { key: "charts", class: "thirds" },
    chart("Throughput", "records/s written", points, [written, { field: "undelivered", label: "failed or skipped", tone: "error" }]),
    chart("Latency", "ms per flush to Kudu, mean", points, [{ field: "latencyMs", tone: "special" }]),
    chart("Queue depth", "records queued", points, [
      { field: "queued", tone: "info" },
      { field: "waiting", label: "waiting for order", tone: "warning" },
    ]));
}
