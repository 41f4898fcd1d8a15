// The field for a request's attributes.

import { h } from "./dom.js";
import { field } from "./widgets.js";

// A field named "attributes" would hide the form's own property.
export const attributesField = () =>
  field("Attributes, if the stream reads any", h("input", { name: "pairs", placeholder: "name=value name=value", spellcheck: false }));

/** Returns them as query parameters. */
export function attributeQuery({ pairs }) {
  return pairs.value.split(/\s+/).filter(Boolean).map((pair) => {
    const [, name, value] = pair.match(/^([^=]+)=(.*)$/) ?? [];
    if (!name) throw new Error(`Write each attribute as name=value, not as "${pair}".`);
    return [`attr.${name}`, value];
  });
}
