// One stream: its state, its charts, and the panels that mend it.

import { actionButton, askingButton } from "./actions.js";
import { call, path } from "./api.js";
import { deadLettersPanel } from "./dead-letters.js";
import { h } from "./dom.js";
import { bytes, count, duration, unknown } from "./format.js";
import { groupsPanel } from "./groups.js";
import { streams } from "./live.js";
import { sourceCard } from "./source.js";
import { stateBadge } from "./stream-state.js";
import { testRecordPanel } from "./test-record.js";
import { trafficCharts } from "./traffic.js";
import { body, card, empty, fed, figures, heading, listing, notice } from "./widgets.js";

export function streamPage(name) {
  const groups = groupsPanel(name);
  const letters = deadLettersPanel(name);
  const testRecord = testRecordPanel(name);
  const find = () => streams.data?.streams.find((each) => each.name === name);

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
      status.source && sourceCard(stream.source, status.source),
      stream.enforce_order && groups.draw(),
      letters.draw(),
      testRecord.draw(stream),
      h("details", { key: "definition", class: "card" }, h("summary", {}, "Definition"), body(listing(JSON.stringify(definition, null, 2)))),
    ];
  }

  return {
    title: name,
    section: "Streams",
    draw,
    get feeds() {
      const stream = find();
      return stream ? [letters.feed, ...(stream.enforce_order ? [groups.feed] : [])] : [];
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
  const mayBeHalted = status.paused || (status.stall && onError === "pause");
  return [
    !status.paused && actionButton("Flush", `Flush ${name}`, flush),
    !status.paused && askingButton("Pause", `Pause ${name}`, {
      explanation: "Nothing is written to Kudu until you resume. Records are still accepted, until the queue is full.",
      work: change("pause", "Paused"),
    }),
    mayBeHalted && actionButton("Resume", `Resume ${name}`, change("resume", "Resumed")),
  ];
}

function notices({ stall, unreachable_partitions: silent }) {
  return [
    streams.error && notice("error", "These figures are out of date", streams.error.message),
    stall && notice("error", "The stream is stalled", stall),
    silent && notice("warning", "These figures are incomplete", `They leave out the partitions that did not answer: ${silent.join(", ")}.`),
  ];
}

function totals(status) {
  const { records } = status;
  const shown = {
    "Received": count(records.received),
    "Written": count(records.written),
    "Failed": count(records.failed),
    "Skipped": count(records.skipped),
    "Unconfirmed": count(records.unconfirmed),
    "Overtook a gap": count(records.overtook),
    "Held in memory": bytes(status.queued_bytes + status.waiting_bytes),
    "Oldest queued": records.queued > 0 ? duration(status.oldest_seconds) : unknown,
  };
  return h("div", { key: "totals", class: "card" }, figures(shown));
}
