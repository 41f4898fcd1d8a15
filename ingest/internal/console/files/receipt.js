// Puts a receipt into words, as the arguments of a notice.

import { count } from "./format.js";

const outcomes = ["written", "failed", "skipped", "unconfirmed", "queued", "waiting", "superseded"];
const errorsShown = 3;

export function errorLines(errors = [], total = errors.length) {
  const lines = errors.slice(0, errorsShown).map(({ index, table, code, column, message }) =>
    `Record ${index}: ${code}${column ? ` in ${column}` : ""}${table ? ` of ${table}` : ""}: ${message}`);
  return total > lines.length ? [...lines, `And ${count(total - lines.length)} more.`] : lines;
}

export const isFinal = (receipt) => receipt.dry_run || receipt.queued + receipt.waiting === 0;

export function describeReceipt(verb, receipt) {
  const word = (outcome) => (receipt.dry_run && outcome === "queued" ? "valid" : outcome);
  const counts = outcomes.filter((outcome) => receipt[outcome] > 0).map((outcome) => `${count(receipt[outcome])} ${word(outcome)}`);
  const troubled = receipt.errors.length > 0 || receipt.superseded > 0 || counts.length === 0;
  const tone = isFinal(receipt) ? "good" : "info";
  return [troubled ? "warning" : tone, `${verb}: ${counts.join(", ") || "no records"}`, errorLines(receipt.errors)];
}
