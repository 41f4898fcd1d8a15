// A stream's dead letters: their causes with counts, and the letters themselves, newest first.

import { call, path } from "./api.js";
import { h } from "./dom.js";
import { Feed } from "./feed.js";
import { count, moment, plural } from "./format.js";
import { correctButton, purgeButton, replayButton } from "./letter-actions.js";
import { isAdmin } from "./live.js";
import { Pager } from "./pager.js";
import { button, card, chip, empty, fed, field, row, select, table } from "./widgets.js";

const charactersShown = 4000;
const ages = [["", "Any time"], [600, "The last 10 minutes"], [3600, "The last hour"], [86_400, "The last day"], [604_800, "The last week"]];

const causeFilter = ({ code, column = "", table: name = "" }) => ({ code, column, table: name });
const causeTitle = ({ code, column, table: name }) => `${code}${column ? ` in ${column}` : ""}${name ? ` of ${name}` : ""}`;

/** Bounds an action to the letters on the screen, so that it takes none that has failed since. */
const until = (causes) => ({ until: new Date(Math.max(...causes.map(({ newest }) => Date.parse(newest))) + 1).toISOString() });

function why({ code, column, table: name, message }) {
  return [row(chip("error", code), column && h("code", {}, column), name && chip("quiet", name)), h("small", {}, message)];
}

function record(letter) {
  const text = JSON.stringify(letter.record);
  const cut = text.length > charactersShown;
  return [h("pre", {}, text.slice(0, charactersShown)), cut && h("small", {}, "Cut short here; gateway dead-letters list --json has all of it.")];
}

export function deadLettersPanel(stream) {
  const url = path`v1/streams/${stream}/dead-letters`;
  const chosen = { age: "", batch: "", table: "", cause: null };

  const filter = () => ({
    ...(chosen.age && { since: new Date(Date.now() - chosen.age * 1000).toISOString() }),
    ...(chosen.batch && { batch: chosen.batch }),
    ...(chosen.table && { table: chosen.table }),
  });
  const options = { everyMs: 5000, costly: true };
  const causes = new Feed(() => call("GET", `${url}/causes?${new URLSearchParams(filter())}`), options);
  const letters = new Pager(url, () => ({ ...filter(), ...(chosen.cause && causeFilter(chosen.cause)), order: "newest", limit: 10 }), "dead_letters", options);

  function narrow(changes) {
    Object.assign(chosen, { cause: null }, changes);
    if (!("cause" in changes)) causes.restart();
    letters.restart();
  }

  function showTable(name) {
    narrow({ table: name });
    document.querySelector("[aria-label='Dead letters']").focus();
  }

  function controls({ status: { tables } }) {
    const onchange = ({ target }) => narrow({ [target.name]: target.value.trim() });
    return h("div", { class: "filters" },
      field("Failed in", select({ name: "age", value: chosen.age, onchange }, ages)),
      tables && field("Table", select({ name: "table", value: chosen.table, onchange }, [["", "Any"], ...tables.map((each) => [each.table, each.table])])),
      field("Batch", h("input", { type: "search", name: "batch", spellcheck: false, oninput: onchange })));
  }

  function causeActions(cause) {
    const [title, query] = [causeTitle(cause), { ...filter(), ...causeFilter(cause), ...until([cause]) }];
    const shown = chosen.cause && causeTitle(chosen.cause) === title;
    return row(
      button(shown ? "Show all" : "Show", () => narrow({ cause: shown ? null : cause }), { key: "Show", name: shown ? "Show all causes" : `Show ${title}` }),
      isAdmin() && [replayButton("Replay", `Replay ${title}`, url, query), purgeButton("Purge", `Purge ${title}`, url, query)]);
  }

  function causeList({ causes: found, total }) {
    if (total === 0) {
      return empty(Object.keys(filter()).length > 0 ? "No dead letter matches." : "No dead letters. A record that cannot be written shows up here, with the reason.");
    }
    const others = total - found.reduce((sum, cause) => sum + cause.count, 0);
    return [
      h("div", { class: "causes" }, table(found, (cause) => JSON.stringify(causeFilter(cause)), [
        ["Cause", why, "wrap"],
        ["Letters", (cause) => h("strong", {}, count(cause.count)), "number"],
        ["Newest", ({ newest, oldest }) => [moment(newest), h("small", {}, `since ${moment(oldest)}`)], "number"],
        ["Action", causeActions, "actions"],
      ])),
      others > 0 && empty(`And ${plural(others, "letter")} of rarer causes.`),
    ];
  }

  function letterActions(letter) {
    const [title, query] = [`record ${letter.index} of ${letter.batch}`, { id: letter.id }];
    return row(replayButton("Replay", `Replay ${title}`, url, query), correctButton(`Correct ${title}`, url, letter), purgeButton("Purge", `Purge ${title}`, url, query));
  }

  const letterList = ({ dead_letters: found }) => (found.length === 0 ? empty("None is left.") : table(found, (letter) => letter.id, [
    ["When", ({ time, batch, index }) => [moment(time), h("small", {}, `record ${index} of ${batch}`)], "wrap"],
    ["Why", why, "wrap"],
    ["Record", record, "wrap"],
    isAdmin() && ["Action", letterActions, "actions"],
  ]));

  function allActions({ causes: found, total }) {
    const [what, query] = [Object.keys(filter()).length > 0 ? "all that match" : "all", { ...filter(), ...until(found) }];
    return [
      h("small", {}, plural(total, "letter")),
      isAdmin() && [replayButton(`Replay ${what}`, `Replay ${what}`, url, query), purgeButton(`Purge ${what}`, `Purge ${what}`, url, query)],
    ];
  }

  function draw(definition) {
    const any = causes.data?.total > 0;
    const subheading = h("div", { class: "heading" },
      h("h3", {}, chosen.cause ? `Letters with ${causeTitle(chosen.cause)}, newest first` : "Letters, newest first"),
      chosen.cause && button("Show all causes", () => narrow({ cause: null })));
    return card("Dead letters", any && allActions(causes.data),
      controls(definition),
      fed(causes, causeList),
      any && h("div", { class: "letters" }, subheading, fed(letters, letterList), letters.buttons()));
  }

  return {
    draw,
    showTable,
    get feeds() {
      return causes.data?.total > 0 ? [causes, letters] : [causes];
    },
  };
}
