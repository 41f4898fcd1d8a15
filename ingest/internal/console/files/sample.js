// Shows the rows that a sample file would give under the definition in the editor. Nothing is stored or written.

import { call, path } from "./api.js";
import { attributeQuery, attributesField } from "./attributes.js";
import { h, redraw } from "./dom.js";
import { bytes, plural } from "./format.js";
import { body, card, chip, field, form, none, notice, table } from "./widgets.js";

/** The first records of a longer file lie in its start, unless it is Parquet, which is read from its end. */
const bytesSent = 8 << 20;

async function startOf(file) {
  return file.size <= bytesSent || (await file.slice(0, 4).text()) === "PAR1" ? file : file.slice(0, bytesSent);
}

function verdict({ operation, table: name, row, error }) {
  if (error) return [chip("error", error.code), h("small", {}, error.message)];
  return [row ? chip("good", operation) : chip("quiet", "skipped"), name && h("small", {}, name)];
}

function rows({ records, more }) {
  const columns = [...new Set(records.flatMap(({ row }) => Object.keys(row ?? {})))];
  const cell = (column) => ({ row }) => (row && Object.hasOwn(row, column) ? h("code", {}, JSON.stringify(row[column])) : none());
  const [good, bad] = [records.filter(({ row }) => row).length, records.filter(({ error }) => error).length];
  return [
    body(notice(bad > 0 || good === 0 ? "warning" : "good",
      `${more ? "The first " : ""}${plural(records.length, "record")} would give ${plural(good, "row")} and ${plural(bad, "dead letter")}`,
      "Kudu has not seen them: it may still refuse a row, as for a key that it has.")),
    table(records, (record) => records.indexOf(record), [
      ["Record", ({ index }) => index, "number"],
      ["Verdict", verdict, "wrap"],
      ...columns.map((column) => [column, cell(column), "cell"]),
    ]),
  ];
}

/** `currentDraft()` returns the editor's `{ name, text }`, which is another object after each edit. */
export function samplePanel(currentDraft) {
  let file = null;
  let shown = null;

  async function update() {
    if (!file) return;
    const own = (shown = { draft: currentDraft() });
    redraw();
    try {
      const query = new URLSearchParams(attributeQuery(document.getElementsByName("sample")[0].form.elements));
      const parts = new FormData();
      parts.append("definition", own.draft.text);
      parts.append("sample", await startOf(file), file.name);
      own.preview = await call("POST", `${path`v1/streams/${own.draft.name || "sample"}/preview`}?${query}`, { body: parts, exact: true, harmless: true });
    } catch (error) {
      own.failure = [error.message, file.size > bytesSent && `Only its first ${bytes(bytesSent)} are read, unless it is Parquet.`];
    }
    redraw();
  }

  function take(files) {
    [file] = files;
    shown = null;
    redraw();
    update();
  }

  function ondrop(event) {
    if (event.dataTransfer.files.length === 0) return;
    event.currentTarget.querySelector("[name=sample]").files = event.dataTransfer.files;
    take(event.dataTransfer.files);
  }

  function outcome() {
    if (!file) return null;
    if (shown?.draft !== currentDraft()) return body(notice("quiet", "Press Check to see the rows under the settings as they are now"));
    if (shown.failure) return body(notice("error", `${file.name} gives no rows`, shown.failure));
    return shown.preview ? rows(shown.preview) : body(notice("quiet", "Reading…"));
  }

  const draw = () => card("Sample", file && h("small", {}, `${file.name}, ${bytes(file.size)}`),
    body(form({ onsubmit: update }, h("div", { class: "halves" },
      h("div", { class: "drop", ondrop }, field("Drop or choose a file of JSON, CSV, Avro or Parquet. Nothing is written.",
        h("input", { type: "file", name: "sample", onchange: ({ target }) => take(target.files) }))),
      h("div", { onchange: update }, attributesField())))),
    h("div", { role: "status" }, outcome()));

  return { draw, update };
}
