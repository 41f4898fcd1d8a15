// The buttons that move roles and drain nodes.

import { actionButton, askingButton } from "./actions.js";
import { call, path } from "./api.js";
import { h } from "./dom.js";
import { field } from "./widgets.js";

function transferButton(text, what, { nodes }, holder, request) {
  const others = nodes.filter(({ id, state }) => state === "up" && id !== holder);
  return askingButton(text, `Transfer ${what}`, {
    explanation: `${holder ? `It is on ${holder} now` : "No node has it now"}. Requests wait during the hand-over, and then go on.`,
    fields: () => field("To", h("select", { name: "to" },
      h("option", { value: "" }, "Any other node"), others.map(({ id }) => h("option", { value: id }, id)))),
    async work({ to }) {
      const after = await call("POST", "v1/cluster/transfer", { json: { ...request, to: to.value || undefined } });
      const taker = request.role === "partition" ? after.partitions[request.partition].owner : after[request.role];
      return ["good", `Transferred ${what} to ${taker || "another node"}`];
    },
  });
}

export const transferRole = (cluster, role) => transferButton(`Transfer ${role}`, role, cluster, cluster[role], { role });

export const transferPartition = (cluster, { id, owner }) =>
  transferButton("Transfer", `partition ${id}`, cluster, owner, { role: "partition", partition: id });

export function drainOrUndrain({ id, state }) {
  const change = (action, done) => async () => {
    await call("POST", path`v1/cluster/nodes/${id}/${action}`);
    return ["good", done];
  };
  if (state === "drained" || state === "draining") {
    return actionButton("Undrain", `Undrain ${id}`, change("undrain", `${id} may own partitions again`));
  }
  return askingButton("Drain", `Drain ${id}`, {
    explanation: "Both roles and all partitions move off the node. It keeps its replicas, and still takes requests.",
    work: change("drain", `Drained ${id}`),
  });
}
