// What a stream's directory source is doing.

import { h } from "./dom.js";
import { count, unknown } from "./format.js";
import { body, card, figures, notice } from "./widgets.js";

export function sourceCard({ directory, pattern, every }, status) {
  const notices = [
    status.error && notice("error", "The source is held up", status.error),
    status.last_set_aside && notice("warning", "The last file set aside", status.last_set_aside),
  ].filter(Boolean);
  return card("Directory source", h("small", {}, `${pattern} in ${directory}, listed every ${every}`),
    figures({ "Files loaded": count(status.files_loaded), "Set aside": count(status.files_set_aside), "Loading now": status.file ?? unknown }),
    notices.length > 0 && body(notices));
}
