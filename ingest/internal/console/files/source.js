// What a stream's source is doing. What holds it up is among the stream's findings.

import { h, redraw } from "./dom.js";
import { count, unknown } from "./format.js";
import { pageOf } from "./pager.js";
import { badge, body, card, figures, none, notice, table } from "./widgets.js";

const pageSize = 12;
const partitionTones = { reading: "good", waiting: "warning", stopped: "error" };

function directoryCard({ directory, pattern, every }, status) {
  return card("Directory source", h("small", {}, `${pattern} in ${directory}, listed every ${every}`),
    figures({ "Files loaded": count(status.files_loaded), "Set aside": count(status.files_set_aside), "Loading now": status.file ?? unknown }),
    status.last_set_aside && body(notice("warning", "The last file set aside", status.last_set_aside)));
}

function kafkaCard({ brokers, topics, topic_pattern: pattern }, { lag, consumer_group: group, partitions = [] }, page, turnTo) {
  const heldUpFirst = partitions.toSorted((a, b) => (a.state === "reading") - (b.state === "reading"));
  const [shown, pages] = pageOf(heldUpFirst, page, pageSize, turnTo);
  return card("Kafka source", h("small", {}, `${topics?.join(", ") ?? pattern} from ${brokers.join(", ")}, as the group ${group}`),
    figures({ "Lag, records": lag >= 0 ? count(lag) : unknown, "Partitions": count(partitions.length) }),
    shown.length > 0 && table(shown, (each) => `${each.partition} ${each.topic}`, [
      ["Topic", ({ topic }) => topic, "wrap"],
      ["State", ({ state, error }) => [badge(partitionTones[state] ?? "quiet", state), error && h("small", {}, error)], "wrap"],
      ["Partition", ({ partition }) => partition, "number"],
      ["Read by", ({ node }) => node ?? none(), "number"],
      ...["Offset", "End", "Lag"].map((title) => [title, (each) => count(each[title.toLowerCase()]), "number"]),
    ]),
    pages);
}

export function sourcePanel() {
  let page = 0;
  function turnTo(next) {
    page = next;
    redraw();
  }
  const draw = ({ source, status }) => (source.kafka ? kafkaCard(source.kafka, status.source, page, turnTo) : directoryCard(source, status.source));
  return { feeds: [], draw };
}
