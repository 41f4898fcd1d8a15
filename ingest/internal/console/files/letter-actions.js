// The buttons that replay, correct and purge dead letters. Each first asks the node what it would do.

import { askingButton } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { describeReceipt, errorLines } from "./receipt.js";
import { field } from "./widgets.js";

/** Where a letter notes its request's attributes and time. A correction keeps it, as its first member. */
const originField = "@gateway";

const withQuery = (url, ...queries) => `${url}?${new URLSearchParams(Object.assign({}, ...queries))}`;
const lettersIn = ({ received, superseded }) => received + superseded;

const overwriteBox = () => h("label", { class: "tick" }, h("input", { type: "checkbox", name: "overwrite" }),
  "Also write the superseded, and so undo any later write of their keys");

function describeForecast(forecast) {
  const { queued, superseded, failed, errors } = forecast;
  return {
    ready: queued > 0,
    says: [queued > 0 && superseded + failed === 0 ? "info" : "warning", `${count(queued)} of ${plural(lettersIn(forecast), "letter")} would be sent`, [
      `${count(superseded)} superseded${superseded > 0 ? ": a later write may have the same key, so they stay" : ""}.`,
      failed > 0 && `${count(failed)} still invalid, and so stay.`,
      ...errorLines(errors, failed),
    ]],
  };
}

/** `request(fields)` returns the query and the body that choose the letters. */
function replaying(url, verb, request) {
  const send = async (fields, dryRun) => {
    const { query, body } = request(fields);
    return call("POST", withQuery(`${url}/replay`, query, { overwrite: fields.overwrite.checked, dry_run: dryRun }), { body });
  };
  return {
    check: async (fields) => describeForecast(await send(fields, true)),
    work: async (fields) => describeReceipt(verb, await send(fields, false)),
  };
}

export const replayButton = (text, name, url, query) => askingButton(text, name, {
  verb: "Replay",
  explanation: "The records are converted under today's settings, and join the tail of the queue. One that Kudu rejects becomes a dead letter again.",
  fields: overwriteBox,
  ...replaying(url, "Replayed", () => ({ query })),
});

export function correctButton(name, url, { id, record }) {
  const isObject = record?.constructor === Object;
  const { [originField]: origin, ...own } = isObject ? record : {};

  // The text is sent as it was typed, since parsing it would round long numbers.
  function request(fields) {
    const text = fields.correction.value.trim();
    if (JSON.parse(text)?.constructor !== Object) throw new Error("The record must be one JSON object.");
    const whole = origin ? `{"${originField}":${JSON.stringify(origin)},${text.slice(1)}` : text;
    return { body: `{"ids":[${JSON.stringify(id)}],"record":${whole}}` };
  }

  return askingButton("Correct", name, {
    verb: "Send",
    explanation: "This record is sent in place of the letter's, and the letter is deleted. If you change its key, it may count as superseded.",
    fields: () => [
      field("Record", h("textarea", { name: "correction", rows: 9, spellcheck: false, defaultValue: JSON.stringify(isObject ? own : record, null, 2) })),
      overwriteBox(),
    ],
    ...replaying(url, "Corrected", request),
  });
}

export const purgeButton = (text, name, url, query) => askingButton(text, name, {
  verb: "Purge",
  dangerous: true,
  explanation: "A dead letter may be the only copy of its record. Purging deletes it for good.",
  async check() {
    // Letters can be purged where no replay is possible, as when the table is gone.
    const [{ purged }, forecast] = await Promise.all([
      call("DELETE", withQuery(url, query, { dry_run: true })),
      call("POST", withQuery(`${url}/replay`, query, { dry_run: true })).catch(() => null),
    ]);
    const kinds = forecast && `${count(forecast.superseded)} superseded, ${count(forecast.failed)} still invalid, ${count(forecast.queued)} that a replay would send.`;
    return { ready: purged > 0, says: ["warning", `${plural(purged, "letter")} would be deleted`, kinds] };
  },
  async work() {
    const { purged } = await call("DELETE", withQuery(url, query));
    return ["good", `Purged ${plural(purged, "dead letter")}`];
  },
});
