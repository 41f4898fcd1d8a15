// The parts that pages are made of. A tone is one of the classes in theme.css.

import { h } from "./dom.js";

export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);
export const chip = (tone, text) => h("span", { class: `chip ${tone}` }, text);
export const row = (...children) => h("div", { class: "row" }, children);
export const listing = (text) => h("pre", { class: "listing" }, text);
export const field = (label, control) => h("label", {}, label, control);
export const body = (...children) => h("div", { key: "body", class: "body stack" }, children);

/** `name` tells a screen reader which of many alike this button is. */
export function button(text, onclick, { name, busy } = {}) {
  return h("button", { key: text, type: "button", onclick, "aria-label": name, "aria-disabled": busy && "true" }, text);
}

export const submit = (text, busy) => h("button", { key: "submit", class: "main", "aria-disabled": busy && "true" }, text);

export function form(onsubmit, ...children) {
  const handle = (event) => {
    event.preventDefault();
    onsubmit(event.target.elements);
  };
  return h("form", { key: "form", class: "stack", onsubmit: handle }, children);
}

/** The gateway's messages put commands in backticks. They stay in, since users' text may have some too. */
export const prose = (text) => text.split(/(`[^`]+`)/).map((piece, at) => (at % 2 ? h("code", {}, piece) : piece));

export function notice(tone, title, details = [], action = null) {
  const lines = [details].flat().map((detail) => h("p", {}, prose(detail)));
  return h("div", { key: title, class: `notice ${tone}`, role: tone === "error" && "alert" },
    h("div", {}, h("strong", {}, title), lines), action);
}

export function heading(title, subtitle, ...actions) {
  return h("div", { key: "heading", class: "heading" },
    h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, subtitle)), row(actions));
}

export function card(title, actions, ...content) {
  return h("section", { key: title, class: "card", "aria-label": title },
    h("div", { class: "heading" }, h("h2", {}, title), row(actions)), content);
}

export const figures = (values) =>
  h("dl", { key: "figures", class: "figures" }, Object.entries(values).map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))));

export const empty = (text, commands) => h("div", { key: "empty", class: "empty" }, h("p", {}, prose(text)), commands && listing(commands));

/** Each column is `[title, cell(item), class]`. */
export function table(items, keyOf, columns) {
  const titles = columns.map(([title, , kind]) => h("th", { scope: "col", class: kind }, title));
  const line = (item) => h("tr", { key: keyOf(item) }, columns.map(([, cell, kind]) => h("td", { class: kind }, cell(item))));
  return h("div", { key: "table", class: "scroll" },
    h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, items.map(line))));
}

/** Shows a feed's data, under its error if the data is out of date. */
export function fed({ data, error }, show) {
  // A token that may see less than the whole page is no fault.
  if (error?.status === 403) return body(notice("quiet", "Your token cannot see this", error.message));
  return [
    error && body(notice("error", data ? "This is out of date" : "This cannot be shown", error.message)),
    data ? show(data) : !error && empty("Loading…"),
  ];
}
