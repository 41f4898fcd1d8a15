// The parts that pages are made of. A tone is one of the classes in theme.css.

import { h } from "./dom.js";
import { unknown } from "./format.js";

export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);
export const chip = (tone, text) => h("span", { class: `chip ${tone}` }, text);
export const row = (...children) => h("div", { class: "row" }, ...children);
export const listing = (text) => h("pre", { class: "listing" }, text);
export const field = (label, control) => h("label", {}, label, control);
export const body = (...children) => h("div", { class: "body stack" }, ...children);
export const none = () => h("span", { class: "muted" }, unknown);
export const linkButton = (text, href) => h("a", { key: text, class: "button", href }, text);

/** Options are `[value, text]`. */
export const select = (attributes, options) => h("select", attributes, options.map(([value, text]) => h("option", { key: value, value }, text)));

export const search = (label, value, change) =>
  field(label, h("input", { type: "search", name: "search", value, spellcheck: false, oninput: ({ target }) => change(target.value) }));

/**
 * `name` tells a screen reader which of many alike this button is. Buttons of one `key` take each other's place, and
 * the focus with it. A button that is `off` is not `disabled`, which would drop the focus.
 */
export function button(text, onclick, { name, off, kind, key = text } = {}) {
  return h("button", { key, type: "button", class: kind, onclick: off ? null : onclick, "aria-label": name, "aria-disabled": off ? "true" : null }, text);
}

export const submit = (text, off, kind = "main") => h("button", { key: "submit", class: kind, "aria-disabled": off ? "true" : null }, text);

/** Both handlers get the form's fields. */
export function form({ onsubmit, oninput }, ...children) {
  const handle = (event) => {
    event.preventDefault();
    onsubmit(event.currentTarget.elements);
  };
  return h("form", { class: "stack", onsubmit: handle, oninput: ({ currentTarget }) => oninput?.(currentTarget.elements) }, ...children);
}

/** The gateway's messages put commands in backticks. They stay in, since users' text may have some too. */
export const prose = (text) => text.split(/(`[^`]+`)/).map((piece, at) => (at % 2 ? h("code", {}, piece) : piece));

/** Each of the details is a text, which becomes a paragraph, or an element. */
export function notice(tone, title, details = [], action = null) {
  const lines = [details].flat().map((detail) => (typeof detail === "string" ? h("p", {}, prose(detail)) : detail));
  return h("div", { class: `notice ${tone}`, role: tone === "error" ? "alert" : null }, h("div", {}, h("strong", {}, prose(title)), lines), action);
}

export function heading(title, subtitle, ...actions) {
  return h("div", { key: "heading", class: "heading", tabindex: -1 },
    h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, subtitle)), row(...actions));
}

export function card(title, actions, ...content) {
  return h("section", { key: title, class: "card", "aria-label": title, tabindex: -1 },
    h("div", { class: "heading" }, h("h2", {}, title), row(actions)), ...content);
}

/** It leaves out the values that are false or undefined. */
export function figures(values) {
  const shown = Object.entries(values).filter(([, value]) => value !== false && value !== undefined);
  return h("dl", { class: "figures" }, shown.map(([label, value]) => h("div", { key: label }, h("dt", {}, label), h("dd", {}, value))));
}

export const empty = (text, commands) => h("div", { class: "empty" }, h("p", {}, prose(text)), commands && listing(commands));

/**
 * Each column is `[title, cell(item), class, head]`, or false to leave it out. `head` is drawn in place of the title.
 * On a narrow screen each row becomes a block, whose cells show their titles.
 */
export function table(items, keyOf, given) {
  const columns = given.filter(Boolean);
  const titles = columns.map(([title, , kind, head]) => h("th", { scope: "col", class: kind }, head ?? title));
  const line = (item) => h("tr", { key: keyOf(item) }, columns.map(([title, cell, kind]) => h("td", { class: kind, "data-title": title }, cell(item))));
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, items.map(line))));
}

/** Shows a feed's data, under its error if the data is out of date. */
export function fed({ data, error }, show) {
  return [
    error && body(notice("error", data ? "This is out of date" : "This cannot be shown", error.message)),
    data ? h("div", { class: error ? "stale" : null }, show(data)) : !error && empty("Loading…"),
  ];
}
