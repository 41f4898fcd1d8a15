// The node's OpenAPI document, to read.

import { choice, choose } from "./address.js";
import { call } from "./api.js";
import { fieldsOf, resolve, typeOf } from "./api-schema.js";
import { h } from "./dom.js";
import { Feed } from "./feed.js";
import { body, card, chip, empty, fed, heading, prose, row, search, table } from "./widgets.js";

const methodTones = { get: "info", post: "good", put: "warning", delete: "error" };

const text = (description) => prose(description ?? "");

function fieldTable(title, fields) {
  return fields.length > 0 && table(fields, (each) => each.name, [
    [title, ({ name, required }) => [h("code", {}, name), required && h("small", {}, "required")], "wrap short"],
    ["Type", ({ schema }) => [typeOf(schema), schema.default !== undefined && h("small", {}, `default: ${JSON.stringify(schema.default)}`)], "wrap short"],
    ["Meaning", ({ description }) => text(description), "wrap"],
  ]);
}

const contents = (content = {}) => Object.entries(content).map(([type, { schema }]) => h("div", {}, schema?.$ref && [typeOf(schema), " "], h("code", {}, type)));

function operationEntry(document, { path, method, operation, shared }) {
  const parameters = [...shared, ...(operation.parameters ?? [])].map((each) => resolve(document, each));
  const responses = Object.entries(operation.responses).map(([status, response]) => ({ status, ...resolve(document, response) }));
  const request = operation.requestBody;
  return {
    name: `${method} ${path} ${operation.summary}`,
    summary: [chip(methodTones[method], method.toUpperCase()), " ", h("code", {}, path), " ", h("span", { class: "muted" }, operation.summary)],
    details: () => [
      body(h("p", {}, text(operation.description)), h("p", {}, h("strong", {}, "Role: "), operation["x-role"]),
        request && h("div", {}, h("strong", {}, "Body: "), text(request.description), contents(request.content))),
      fieldTable("Parameter", parameters.map((each) => ({ ...each, name: each.in === "query" ? `?${each.name}=` : each.name }))),
      table(responses, ({ status }) => status, [
        ["Status", ({ status }) => status],
        ["Body", ({ content }) => contents(content), "wrap short"],
        ["Meaning", ({ description }) => text(description), "wrap"],
      ]),
    ],
  };
}

function schemaEntry(document, [name, schema]) {
  const fields = () => fieldsOf(document, schema);
  return {
    name,
    summary: h("code", {}, name),
    details: () => [body(h("p", {}, text(schema.description), " ", fields().length === 0 && typeOf(schema))), fieldTable("Field", fields())],
  };
}

function sections(document) {
  const operations = Object.entries(document.paths).flatMap(([path, { parameters: shared = [], ...methods }]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method, operation, shared })));
  const tagged = (tag) => operations.filter(({ operation }) => operation.tags.includes(tag)).map((each) => operationEntry(document, each));
  return [
    ...document.tags.map(({ name, description }) => ({ title: name, description, entries: tagged(name) })),
    { title: "Types", description: "The JSON of bodies.", entries: Object.entries(document.components.schemas).map((each) => schemaEntry(document, each)) },
  ];
}

export function apiPage() {
  const feed = new Feed(async () => {
    const document = await call("GET", "openapi.json");
    return { description: document.info.description, sections: sections(document) };
  });
  const drawn = new Map(); // The document never changes, and Preact passes over an element that it has seen.

  function entry({ name, summary, details }) {
    if (!drawn.has(name)) drawn.set(name, h("div", {}, details()));
    return h("details", { key: name, class: "entry", open: name === choice("search") || undefined }, h("summary", {}, summary), drawn.get(name));
  }

  function found({ sections: all }) {
    const words = choice("search").toLowerCase().split(/\s+/);
    const cards = all.map(({ title, description, entries }) => {
      const matching = entries.filter(({ name }) => words.every((word) => name.toLowerCase().includes(word)));
      return matching.length > 0 && card(title, h("small", {}, description), matching.map(entry));
    });
    return cards.some(Boolean) ? cards : empty("Nothing matches.");
  }

  const draw = () => [
    heading("API", "Every route of this node, from its OpenAPI document",
      row(["yaml", "json"].map((format) => h("a", { href: `openapi.${format}` }, `openapi.${format}`)))),
    fed(feed, (data) => h("div", { class: "stack" },
      data.description.split("\n\n").map((paragraph) => h("p", {}, prose(paragraph))),
      search("Route or type", choice("search"), (typed) => choose({ search: typed })),
      found(data))),
  ];
  return { title: "API", section: "API", isPublic: true, feeds: [feed], draw };
}
