// Makes or edits a stream. As `gateway stream apply` does, it has the node check the definition and list what changes.

import { streamAddress } from "./address.js";
import { call, path } from "./api.js";
import { h, redraw } from "./dom.js";
import { Feed, refreshAll } from "./feed.js";
import { plural } from "./format.js";
import { isAdmin } from "./live.js";
import { samplePanel } from "./sample.js";
import { toast } from "./toast.js";
import { body, button, card, fed, field, form, heading, linkButton, none, notice, row, select, submit, table } from "./widgets.js";

const pretty = (definition) => JSON.stringify(definition, null, 2);
const value = (json) => (json === undefined ? none() : h("code", {}, JSON.stringify(json)));

const changeList = (changes) => table(changes, ({ setting }) => setting, [
  ["Setting", ({ setting }) => h("strong", {}, setting), "wrap short"],
  ["From", ({ from }) => value(from), "wrap short"],
  ["To", ({ to }) => value(to), "wrap short"],
]);

/** Without `existing`, the name of a stream, it makes a new one. */
export function editorPage(existing) {
  const title = existing ? `Edit ${existing}` : "New stream";
  // An edit starts a new draft, so a check never speaks of other text than it saw.
  let draft = { name: existing ?? "", text: pretty({ table: "", operation: "insert" }) };
  const sample = samplePanel(() => draft);

  const stored = new Feed(() => call("GET", path`v1/streams/${existing}`, { exact: true }), {
    onData: ({ name, status: _status, ...definition }) => (draft = { name, text: pretty(definition) }),
  });
  const tables = new Feed(() => call("GET", "v1/tables"));

  function edit(changes) {
    draft = { name: draft.name, text: draft.text, ...changes };
    redraw();
  }

  const put = ({ name, text }, dryRun) => call("PUT", `${path`v1/streams/${name}`}?dry_run=${dryRun}`, { body: text, exact: true });

  async function check(own) {
    if (!own.name) throw new Error("Give the stream a name.");
    own.plan = await put(own, true);
    if (!existing && own.plan.result !== "created") throw new Error(`There is a stream named ${own.name} already. Choose another name, or edit that one.`);
  }

  async function apply(own) {
    const seen = JSON.stringify(own.plan);
    await check(own);
    if (JSON.stringify(own.plan) !== seen) return toast("warning", "Nothing was applied", "The stream has changed since the check. Look at the changes again.");
    const { applied } = (await put(own, false)).status;
    toast("good", applied.result === "created" ? `Created ${own.name}` : `Changed ${plural(applied.changes.length, "setting")} of ${own.name}`);
    refreshAll();
    location.hash = streamAddress(own.name);
  }

  const attempt = (work) => async () => {
    const own = draft;
    if (own.busy) return;
    Object.assign(own, { busy: true, failure: null });
    redraw();
    await work(own).catch((error) => Object.assign(own, { plan: null, failure: error.message }));
    own.busy = false;
    redraw();
  };

  function outcome({ name, plan, failure, busy }) {
    if (failure) return notice("error", "That would not work", failure);
    if (!plan) return null;
    if (plan.result === "unchanged") return notice("quiet", "Nothing would change");
    const applyButton = (text) => button(text, attempt(apply), { kind: "main", off: busy });
    if (plan.result === "created") return notice("info", `${name} would be created`, [], applyButton("Create"));
    return notice("info", `${plural(plan.changes.length, "setting")} would change`, [changeList(plan.changes), row(applyButton("Apply"))]);
  }

  function tableChooser() {
    const tableMember = /("table"\s*:\s*)"(?:[^"\\]|\\.)*"/;
    const onchange = ({ target }) =>
      edit({ name: draft.name || target.value, text: draft.text.replace(tableMember, (_all, key) => key + JSON.stringify(target.value)) });
    return field("Fill in a table of Kudu's", select({ name: "table", onchange }, [["", ""], ...tables.data.tables.map((each) => [each, each])]));
  }

  const typed = (name) => ({ name, value: draft[name], spellcheck: false, oninput: ({ target }) => edit({ [name]: target.value }) });

  const editor = () => body(form({ onsubmit: attempt((own) => Promise.all([check(own), sample.update()])) },
    !existing && h("div", { class: "halves" }, field("Name", h("input", { ...typed("name"), "data-first": "" })), tables.data && tableChooser()),
    field("Settings, as JSON", h("textarea", { ...typed("text"), rows: existing ? 18 : 9 })),
    row(submit("Check", draft.busy), h("small", {}, "Check changes nothing. ", h("a", { href: "#/api?search=Definition", target: "_blank" }, "Every setting"))),
    h("div", { role: "status" }, outcome(draft))));

  function draw() {
    const head = heading(title, null, linkButton("Cancel", existing ? streamAddress(existing) : "#/streams"));
    if (!isAdmin()) return [head, notice("quiet", "Making and editing streams needs the admin role")];
    return [head, card("Definition", [], existing ? fed(stored, editor) : editor()), sample.draw()];
  }

  return {
    title,
    section: "Streams",
    draw,
    get feeds() {
      return isAdmin() ? [existing ? stored : tables] : [];
    },
  };
}
