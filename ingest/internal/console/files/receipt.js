// Puts a receipt into words, as the arguments of a notice.

import { count } from "./format.js";

const outcomes = ["written", "failed", "skipped", "unconfirmed", "queued", "waiting", "superseded"];
const errorsShown = 5;

export function errorLines(errors = []) {
  const lines = errors.slice(0, errorsShown).map(({ index, code, column, message }) =>
    `Record ${index}: ${code}${column ? ` in ${column}` : ""}: ${message}`);
  return errors.length > errorsShown ? [...lines, `And ${count(errors.length - errorsShown)} more.`] : lines;
}

export function describeReceipt(verb, receipt) {
  const word = (outcome) => (receipt.dry_run && outcome === "queued" ? "valid" : outcome);
  const counts = outcomes.filter((outcome) => receipt[outcome] > 0).map((outcome) => `${count(receipt[outcome])} ${word(outcome)}`);
  const tone = receipt.errors.length > 0 || receipt.superseded > 0 || counts.length === 0 ? "warning" : "good";
  return [tone, `${verb}: ${counts.join(", ") || "no records"}`, errorLines(receipt.errors)];
}
