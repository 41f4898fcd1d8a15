// One stream: its state, its charts, and the panels that mend it.

import { actionButton, askingButton } from "./actions.js";
import { streamAddress } from "./address.js";
import { call, path } from "./api.js";
import { deadLettersPanel } from "./dead-letters.js";
import { h } from "./dom.js";
import { findingNotice, stateBadge } from "./findings.js";
import { count } from "./format.js";
import { groupsPanel } from "./groups.js";
import { isAdmin, mayRead, mayWrite, streams } from "./live.js";
import { sourcePanel } from "./source.js";
import { tablesPanel } from "./tables.js";
import { testRecordPanel } from "./test-record.js";
import { totals } from "./totals.js";
import { trafficCharts } from "./traffic.js";
import { body, card, empty, fed, heading, linkButton, listing, notice } from "./widgets.js";

export function streamPage(name) {
  const find = () => streams.data?.streams.find((each) => each.name === name);
  const letters = deadLettersPanel(name);
  // Each panel is `{ feeds, draw(stream) }`, beside the test of whether it is shown.
  const panels = [
    [tablesPanel(letters.showTable), (stream) => stream.status.tables],
    [sourcePanel(), (stream) => stream.status.source],
    [groupsPanel(name, find), (stream) => stream.enforce_order && mayRead()],
    [letters, mayRead],
    [testRecordPanel(name), () => mayWrite(name)],
  ];
  const shown = (stream) => panels.filter(([, applies]) => stream && applies(stream)).map(([panel]) => panel);

  function draw() {
    const stream = find();
    if (!stream) {
      return [heading(name), card("Stream", [], fed(streams, () => empty("There is no stream of this name. `gateway stream list` lists them.")))];
    }
    const { status, ...definition } = stream;
    return [
      heading(name, `${stream.operation} → ${stream.table} · ${stream.flush.mode} · ${stream.routing.strategy}`, stateBadge(status), buttons(stream)),
      notices(status),
      trafficCharts(status.id),
      totals(status),
      shown(stream).map((panel) => panel.draw(stream)),
      !mayRead() && notice("quiet", "Dead letters and groups hold records, so they need the read role"),
      h("details", { key: "definition", class: "card" }, h("summary", {}, "Definition"), body(listing(JSON.stringify(definition, null, 2)))),
    ];
  }

  return {
    title: name,
    section: "Streams",
    draw,
    get feeds() {
      return shown(find()).flatMap((panel) => panel.feeds);
    },
  };
}

function buttons({ name, status, on_error: onError }) {
  const change = (action, done) => async () => {
    await call("POST", path`v1/streams/${name}/${action}`);
    return ["good", `${done} ${name}`];
  };
  async function flush() {
    const { written, failed, queued } = await call("POST", path`v1/streams/${name}/flush?wait=10s`);
    return [failed + queued > 0 ? "warning" : "good", `Flushed ${name}`, `${count(written)} written, ${count(failed)} failed, ${count(queued)} still queued.`];
  }
  const resume = (key) => actionButton("Resume", `Resume ${name}`, change("resume", "Resumed"), key);
  const pause = askingButton("Pause", `Pause ${name}`, {
    explanation: "Nothing is written to Kudu until you resume. Records are still accepted, until the queue is full.",
    work: change("pause", "Paused"),
  });
  return [
    mayWrite(name) && !status.paused && actionButton("Flush", `Flush ${name}`, flush),
    isAdmin() && (status.paused ? resume("Pause") : pause),
    isAdmin() && !status.paused && status.stall && onError === "pause" && resume(),
    isAdmin() && linkButton("Edit", streamAddress(name, "/edit")),
  ];
}

function notices({ health, unreachable_partitions: silent }) {
  return [
    streams.error && notice("error", "These figures are out of date", streams.error.message),
    health.findings.length > 0 && h("div", { class: "stack findings" }, health.findings.map((finding) => findingNotice({ ...finding, stream: null }))),
    silent && notice("warning", "These figures are incomplete", `They leave out the partitions that did not answer: ${silent.join(", ")}.`),
  ];
}
