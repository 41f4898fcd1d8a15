// What every page follows: the cluster, who is signed in, and the streams' totals for the charts.

import { call } from "./api.js";
import { Feed } from "./feed.js";
import { History, longestStepMs } from "./history.js";
import { Quorum } from "./quorum.js";

export const history = new History();
export const quorum = new Quorum();

// A node answers this from memory, whatever is down, so a late answer means that the node itself hangs.
export const cluster = new Feed(() => call("GET", "v1/cluster"), {
  everyMs: 1000,
  lateMs: 3000,
  onData(view) {
    history.noteCluster(view, Date.now());
    quorum.note(view, Date.now());
  },
});

export const streams = new Feed(() => call("GET", "v1/streams"), {
  everyMs: 1000,
  lateMs: longestStepMs,
  onData: (data) => history.noteStreams(data.streams, Date.now()),
});

export const caller = new Feed(() => call("GET", "v1/whoami"), { everyMs: 10_000 });

// These only choose what is offered. The node checks each request itself.
const has = (role) => caller.data.roles.includes(role);
export const isAdmin = () => has("admin");
export const mayRead = () => isAdmin() || has("read");
export const mayWrite = (stream) => (isAdmin() || has("write")) && (caller.data.streams?.includes(stream) ?? true);
