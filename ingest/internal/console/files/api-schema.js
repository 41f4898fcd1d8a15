// Reads the schemas of an OpenAPI document.

import { h } from "./dom.js";

const nameOf = ({ $ref }) => $ref.split("/").at(-1);

/** Follows a reference within the document. What stands beside it wins. */
export function resolve(document, { $ref, ...own }) {
  return $ref ? { ...$ref.split("/").slice(1).reduce((parent, key) => parent[key], document), ...own } : own;
}

/** A named type is a link to it. */
export function typeOf(schema) {
  if (schema.$ref) return h("a", { href: `#/api?search=${nameOf(schema)}` }, nameOf(schema));
  if (schema.enum) return `one of ${schema.enum.join(", ")}`;
  if (schema.oneOf) return schema.oneOf.map((each, at) => [at > 0 && ", or ", typeOf(each)]);
  if (schema.items) return ["list of ", typeOf(schema.items)];
  if (typeof schema.additionalProperties === "object") return ["map of ", typeOf(schema.additionalProperties)];
  return [schema.type ?? "any"].flat().join(" or ");
}

/** Lists an object's fields, and those of the unnamed objects inside it under names such as `flush.mode`. */
export function fieldsOf(document, schema, prefix = "") {
  const own = Object.entries(schema.properties ?? {}).flatMap(([name, inner]) => [
    { name: prefix + name, schema: inner, required: schema.required?.includes(name), description: resolve(document, inner).description },
    ...fieldsOf(document, inner, `${prefix}${name}.`),
    ...fieldsOf(document, inner.items ?? {}, `${prefix}${name}[].`),
    ...fieldsOf(document, inner.additionalProperties || {}, `${prefix}${name}.*.`),
  ]);
  return [...(schema.allOf ?? []).flatMap((part) => fieldsOf(document, resolve(document, part), prefix)), ...own];
}
