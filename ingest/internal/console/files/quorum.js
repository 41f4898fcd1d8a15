// Tells an election, which ends by itself, from the loss of a majority, which needs an admin.

/** Requests are held this long for an election. One that outlasts it is no ordinary one. */
const electionMs = 10_000;

function hasMajorities({ nodes, partitions }) {
  const reachable = new Set(nodes.filter((node) => node.reachable).map(({ id }) => id));
  const enough = (ids) => 2 * ids.filter((id) => reachable.has(id)).length > ids.length;
  return enough(nodes.filter(({ voter }) => voter).map(({ id }) => id)) && partitions.every(({ owner, replicas }) => owner || enough(replicas));
}

export class Quorum {
  /** "held", "electing" or "lost". */
  state = "held";
  #leaderlessSince = null;

  note(view, time) {
    this.#leaderlessSince = view.quorum ? null : (this.#leaderlessSince ?? time);
    if (view.quorum) this.state = "held";
    else this.state = hasMajorities(view) && time - this.#leaderlessSince < electionMs ? "electing" : "lost";
  }
}
