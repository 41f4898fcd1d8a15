// Turns the cluster-wide totals of GET /v1/streams into rates. What is not known is null, never a guess.

export const keptMs = 5 * 60_000;

/** Between two samples that lie further apart, as when the node hung or the tab slept, nothing was measured. */
export const longestStepMs = 6000;

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const undelivered = (figures) => figures.failed + figures.skipped + figures.unconfirmed;

export const blankPoint = (time) => ({ time, written: null, undelivered: null, latencyMs: null, queued: null, waiting: null });

function rates(before, after, ids) {
  const growth = (value) =>
    sum(ids, (id) => value(after.streams.get(id)) - (before.streams.has(id) ? value(before.streams.get(id)) : 0));
  const perSecond = (grown) => (grown < 0 ? null : (grown * 1000) / (after.time - before.time));
  const flushes = growth((figures) => figures.flushes);
  const seconds = growth((figures) => figures.seconds);
  return {
    written: perSecond(growth((figures) => figures.written)),
    undelivered: perSecond(growth(undelivered)),
    latencyMs: flushes > 0 && seconds >= 0 ? (seconds * 1000) / flushes : null,
  };
}

function measure(before, sample, ids) {
  const point = blankPoint(sample.time);
  if (!sample.whole) return point;
  point.queued = sum(ids, (id) => sample.streams.get(id).queued);
  point.waiting = sum(ids, (id) => sample.streams.get(id).waiting);
  return before?.whole && before.time < sample.time ? { ...point, ...rates(before, sample, ids) } : point;
}

export class History {
  #samples = [];
  #elections = [];
  #lastCluster = null;

  noteStreams(streams, time) {
    const last = this.#samples.at(-1);
    if (last && time - last.time > longestStepMs) this.#add({ time: last.time + 1, whole: false, streams: new Map() });
    const figures = streams.map(({ status }) => [status.id, { ...status.records, flushes: status.flushes, seconds: status.flush_seconds }]);
    this.#add({ time, whole: streams.every(({ status }) => !status.unreachable_partitions), streams: new Map(figures) });
    this.#samples = this.#samples.filter((sample) => sample.time > time - keptMs);
  }

  /** The point of all streams together is worked out once, since there may be hundreds. */
  #add(sample) {
    this.#samples.push({ ...sample, ofAll: measure(this.#samples.at(-1), sample, [...sample.streams.keys()]) });
  }

  /** A partition's flush counters start again with each owner, so they cannot be compared across an election. */
  noteCluster({ partitions }, time) {
    const terms = partitions.map(({ owner, term }) => `${owner}@${term}`).join();
    const last = this.#lastCluster;
    this.#elections = this.#elections.filter(({ to }) => to > time - keptMs);
    if (last && last.terms !== terms) this.#elections.push({ from: last.time, to: time });
    this.#lastCluster = { terms, time };
  }

  /** Returns the latest points of the stream with that id or, without one, of all streams together. */
  points(id, most = Infinity) {
    const first = Math.max(0, this.#samples.length - most);
    return this.#samples.slice(first).map((sample, at) => {
      const before = this.#samples[first + at - 1];
      const point = id ? measure(before, sample, sample.streams.has(id) ? [id] : []) : sample.ofAll;
      const elected = this.#elections.some(({ from, to }) => from < sample.time && to > before?.time);
      return elected ? { ...point, latencyMs: null } : point;
    });
  }
}
