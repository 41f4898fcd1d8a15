// Calls the node that served the page. Paths are relative, so a proxy may put the gateway under a prefix.

import { session, signOut } from "./session.js";

const readPatienceMs = 20_000;

/** A template tag that escapes each value as one segment of a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** A JavaScript number would round a 64-bit one, so such a number keeps its text. */
function keepDigits(_key, value, context) {
  return typeof value === "number" && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value;
}

/** A header holds bytes, one to a character. */
const utf8Bytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

/** Any reply may hold a 64-bit number, as in a definition. */
const longInteger = /:-?\d{16,}[,}]/;

function keepLongDigits(key, value, context) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) ? keepDigits(key, value, context) : value;
}

function reviver(text, exact) {
  if (exact) return keepDigits;
  return longInteger.test(text) ? keepLongDigits : undefined;
}

/**
 * Returns the reply's JSON, or throws an error whose message is fit to show. `key` is the Idempotency-Key.
 * With `exact`, numbers keep their text, and those that JavaScript would write otherwise are only good for JSON.stringify.
 */
export async function call(method, url, { json, body = JSON.stringify(json), type = "application/json", key, exact, token, harmless } = {}) {
  const bearer = token ?? session.token;
  const headers = {
    ...(bearer && { Authorization: `Bearer ${utf8Bytes(bearer)}` }),
    ...(typeof body === "string" && { "Content-Type": type }),
    ...(key && { "Idempotency-Key": key }),
  };
  const reading = method === "GET";
  let response, text;
  try {
    response = await fetch(url, { method, headers, body, cache: "no-store", signal: reading ? AbortSignal.timeout(readPatienceMs) : null });
    text = await response.text();
  } catch {
    const doubt = reading || harmless ? "" : " The request may or may not have been carried out.";
    throw new Error(`The node at ${location.host} does not answer.${doubt}`);
  }
  if (response.ok) return JSON.parse(text, reviver(text, exact));
  if (response.status === 401 && !token && bearer === session.token && !session.locked) {
    signOut(bearer && "The node no longer knows your token.");
  }
  throw Object.assign(new Error(), refusal(response, text));
}

function refusal({ status, headers }, text) {
  if (!headers.get("Content-Type")?.startsWith("application/problem+json")) {
    return { status, message: `Something between the browser and the gateway answered with status ${status}.` };
  }
  const { detail, errors } = JSON.parse(text);
  return { status, message: detail, errors };
}
