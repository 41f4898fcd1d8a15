// Draws lines over time. A series is `{ field, label, tone }`, and a null value leaves a gap.

import { h } from "./dom.js";
import { compact, duration } from "./format.js";
import { keptMs } from "./history.js";

const size = 100;
const minuteMs = 60_000;
const canvas = { viewBox: `0 0 ${size} ${size}`, preserveAspectRatio: "none" };

/** The time shown grows by the minute, so that a page just opened is not mostly blank. */
function frame(points, series) {
  const end = points.at(-1)?.time ?? 0;
  const seenMs = end - (points[0]?.time ?? 0);
  const spanMs = Math.min(keptMs, Math.max(minuteMs, Math.floor(seenMs / minuteMs) * minuteMs));
  const shown = points.filter(({ time }) => time >= end - spanMs);
  const peak = Math.max(1, ...shown.flatMap((point) => series.map(({ field }) => point[field] ?? 0)));
  const decade = 10 ** Math.floor(Math.log10(peak));
  const top = decade * [1, 2, 3, 4, 6, 8, 10].find((step) => step * decade >= peak);
  return { shown, end, spanMs, top };
}

function lines({ shown, end, spanMs, top }, { field, tone }) {
  const runs = [[]];
  for (const { time, [field]: value } of shown) {
    if (value === null) runs.push([]);
    else runs.at(-1).push([1 - (end - time) / spanMs, 1 - value / top].map((share) => (share * size).toFixed(2)));
  }
  const drawn = runs.filter((run) => run.length > 0);
  return [
    h("path", { class: `area ${tone}`, d: drawn.map((run) => `M${run[0][0]},${size}L${run.join("L")}V${size}Z`).join("") }),
    // The h0 turns a lone point into a dot.
    h("path", { class: `line ${tone}`, d: drawn.map((run) => `M${run.join("L")}h0`).join("") }),
  ];
}

/** The first series gives the figure above the drawing. */
export function chart(title, unit, points, series) {
  const box = frame(points, series);
  const latest = ({ field }) => compact(points.at(-1)?.[field]);
  const legend = series.slice(1).map((each) => h("small", { class: `key ${each.tone}` }, `${latest(each)} ${each.label}`));
  return h("section", { class: "card chart", "aria-label": title },
    h("div", { class: "heading" }, h("h2", {}, title), legend),
    h("p", { class: "reading" }, latest(series[0]), " ", h("small", {}, unit)),
    h("div", { class: "plot", "aria-hidden": "true" },
      h("div", { class: "scale" }, [box.top, box.top / 2, 0].map((value) => h("span", {}, compact(value)))),
      h("svg", canvas,
        h("path", { class: "grid", d: [0, size / 2, size].map((y) => `M0,${y}H${size}`).join("") }),
        series.toReversed().map((each) => lines(box, each))),
      h("div", { class: "times" }, h("span", {}, `${duration(box.spanMs / 1000)} ago`), h("span", {}, "now"))));
}

export const spark = (points, series) => h("svg", { ...canvas, class: "spark", "aria-hidden": "true" }, lines(frame(points, [series]), series));
