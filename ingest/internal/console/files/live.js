// What every page follows: the cluster, and the streams' totals for the charts.

import { call } from "./api.js";
import { Feed } from "./feed.js";
import { History } from "./history.js";

export const history = new History();
export const cluster = new Feed(() => call("GET", "v1/cluster"), 2000, (data) => history.noteCluster(data, Date.now()));
export const streams = new Feed(() => call("GET", "v1/streams"), 1000, (data) => history.noteStreams(data.streams, Date.now()));
