// The buttons that move roles and drain nodes.

import { actionButton, askingButton } from "./actions.js";
import { call, path } from "./api.js";
import { field, select } from "./widgets.js";

function transferButton(what, { nodes }, holder, request) {
  const others = nodes.filter(({ id, state }) => state === "up" && id !== holder);
  return askingButton("Transfer", `Transfer ${what}`, {
    explanation: `${holder ? `It is on ${holder} now` : "No node has it now"}. Requests wait during the hand-over, and then go on.`,
    fields: () => field("To", select({ name: "to" }, [["", "Any other node"], ...others.map(({ id }) => [id, id])])),
    async work({ to }) {
      const after = await call("POST", "v1/cluster/transfer", { json: { ...request, to: to.value || undefined } });
      const taker = request.role === "partition" ? after.partitions[request.partition].owner : after[request.role];
      return ["good", `Transferred ${what} to ${taker || "another node"}`];
    },
  });
}

export const transferRole = (cluster, role) => transferButton(role, cluster, cluster[role], { role });

export const transferPartition = (cluster, { id, owner }) =>
  transferButton(`partition ${id}`, cluster, owner, { role: "partition", partition: id });

export function drainOrUndrain({ id, state, drained }) {
  const change = (action, done) => async () => {
    await call("POST", path`v1/cluster/nodes/${id}/${action}`);
    return ["good", done];
  };
  if (state === "leaving") return null;
  if (drained) return actionButton("Undrain", `Undrain ${id}`, change("undrain", `${id} may own partitions again`), "Drain");
  return askingButton("Drain", `Drain ${id}`, {
    explanation: "Both roles and all partitions move off the node. It keeps its replicas, and still takes requests.",
    work: change("drain", `Drained ${id}`),
  });
}
