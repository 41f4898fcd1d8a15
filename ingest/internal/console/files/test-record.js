// The box that sends a record to a stream. The text goes as it was typed.

import { call, path } from "./api.js";
import { h, redraw } from "./dom.js";
import { exampleRecord } from "./example.js";
import { refreshAll } from "./feed.js";
import { describeReceipt, errorLines } from "./receipt.js";
import { body, button, card, field, form, notice, row, submit } from "./widgets.js";

const formats = { "JSON": "application/json", "CSV with a header row": "text/csv" };

function attributeQuery(text) {
  return text.split(/\s+/).filter(Boolean).map((pair) => {
    const [, name, value] = pair.match(/^([^=]+)=(.*)$/) ?? [];
    if (!name) throw new Error(`Write each attribute as name=value, not as "${pair}".`);
    return [`attr.${name}`, value];
  });
}

export function testRecordPanel(name) {
  let outcome = null;
  let busy = false;

  const attempt = (work) => async (fields) => {
    if (busy) return;
    [busy, outcome] = [true, null];
    redraw();
    outcome = await work(fields).catch((error) => ["error", "That did not work", [error.message, ...errorLines(error.errors)]]);
    busy = false;
    redraw();
    refreshAll();
  };

  const send = (verb, dryRun) => attempt(async ({ record, format, attributes }) => {
    if (!record.value.trim()) throw new Error("Type a record first, or fill in an example.");
    const query = new URLSearchParams([["dry_run", dryRun], ...attributeQuery(attributes.value)]);
    const receipt = await call("POST", `${path`v1/streams/${name}/records`}?${query}`, { body: record.value, type: format.value });
    return describeReceipt(verb, receipt);
  });

  const fillIn = (stream) => attempt(async ({ record, format }) => {
    record.value = JSON.stringify(exampleRecord(stream, await call("GET", path`v1/tables/${stream.table}`)), null, 2);
    format.value = formats.JSON;
  });

  const formButton = (text, work) => button(text, ({ target }) => work(target.form.elements), { busy });

  const draw = (stream) => card("Send a test record", [], body(form(send("Sent", false),
    h("div", { class: "halves" },
      field("Record", h("textarea", { name: "record", rows: 6, spellcheck: "false", placeholder: '{"id": 1}' })),
      h("div", { class: "stack" },
        field("Format", h("select", { name: "format" }, Object.entries(formats).map(([label, value]) => h("option", { value }, label)))),
        field("Attributes, if the stream reads any", h("input", { name: "attributes", placeholder: "name=value name=value", spellcheck: "false" })))),
    row(submit("Send", busy), formButton("Check only", send("Checked", true)), formButton("Fill in an example", fillIn(stream)),
      h("small", {}, `Send really writes to ${stream.table}. Check only writes nothing.`)),
    h("div", { role: "status" }, outcome && notice(...outcome)))));
  return { draw };
}
