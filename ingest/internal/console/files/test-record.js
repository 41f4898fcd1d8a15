// The box that sends a record to a stream. The text goes as it was typed.

import { call, path } from "./api.js";
import { attributeQuery, attributesField } from "./attributes.js";
import { h, redraw } from "./dom.js";
import { exampleRecord } from "./example.js";
import { Feed, refreshAll } from "./feed.js";
import { describeReceipt, errorLines, isFinal } from "./receipt.js";
import { body, button, card, field, form, notice, row, select, submit } from "./widgets.js";

const formats = [["application/json", "JSON"], ["text/csv", "CSV with a header row"]];

// Not crypto.randomUUID, which a page on plain HTTP lacks.
const newKey = () => `console-${crypto.getRandomValues(new BigUint64Array(2)).join("")}`;

export function testRecordPanel(name) {
  // All that is known of the text as it stands. An edit starts a new draft, so a late answer cannot speak of other text.
  // Each press of Send has the draft's key, so the node writes it once.
  let draft;
  const startDraft = () => (draft = { key: newKey(), sends: 0, busy: false, receipt: null, failure: null });
  startDraft();

  const following = new Feed(async () => {
    const asked = draft;
    return (asked.receipt = await call("GET", path`v1/streams/${name}/batches/${asked.receipt.batch}`));
  }, { everyMs: 1000 });

  const attempt = (work) => async (fields) => {
    const own = draft;
    if (own.busy) return;
    Object.assign(own, { busy: true, receipt: null, failure: null });
    redraw();
    await work(fields, own).catch((error) => (own.failure = [error.message, ...errorLines(error.errors)]));
    own.busy = false;
    redraw();
    refreshAll();
  };

  const send = (dryRun) => attempt(async (fields, own) => {
    if (!fields.record.value.trim()) throw new Error("Type a record first, or fill in an example.");
    const query = new URLSearchParams([["dry_run", dryRun], ["wait", "1s"], ...attributeQuery(fields)]);
    const request = { body: fields.record.value, type: fields.format.value, key: dryRun ? null : own.key };
    own.receipt = await call("POST", `${path`v1/streams/${name}/records`}?${query}`, request);
    own.sends += dryRun ? 0 : 1;
  });

  const fillIn = (stream) => attempt(async ({ record, format }) => {
    record.value = JSON.stringify(exampleRecord(stream, await call("GET", path`v1/tables/${stream.table}`)), null, 2);
    [[format.value]] = formats;
    startDraft();
  });

  const formButton = (text, work) => button(text, ({ target }) => work(target.form.elements), { off: draft.busy });

  function outcome({ receipt, failure, sends }) {
    if (failure) return notice("error", "That did not work", failure);
    if (!receipt) return null;
    const [tone, title, errors] = describeReceipt(receipt.dry_run ? "Checked" : "Sent", receipt);
    const repeated = !receipt.dry_run && sends > 1;
    return notice(tone, title, [
      ...errors,
      following.error && `This may be out of date: ${following.error.message}`,
      repeated && "This text had been sent already, so that is its first receipt.",
    ], repeated && formButton("Send a copy", (fields) => startDraft() && send(false)(fields)));
  }

  function edited() {
    startDraft();
    redraw();
  }

  const draw = (stream) => card("Send a test record", [], body(form({ onsubmit: send(false), oninput: edited },
    h("div", { class: "halves" },
      field("Record", h("textarea", { name: "record", rows: 6, spellcheck: false, placeholder: '{"id": 1}' })),
      h("div", { class: "stack" }, field("Format", select({ name: "format" }, formats)), attributesField())),
    row(submit("Send", draft.busy), formButton("Check only", send(true)),
      !stream.table.includes("${") && formButton("Fill in an example", fillIn(stream)),
      h("small", {}, `Send really writes to ${stream.table}. Check only writes nothing.`)),
    h("div", { role: "status" }, outcome(draft)))));

  return {
    draw,
    get feeds() {
      return draft.receipt && !isFinal(draft.receipt) ? [following] : [];
    },
  };
}
