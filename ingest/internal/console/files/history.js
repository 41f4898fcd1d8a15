// Turns the cluster-wide totals of GET /v1/streams into rates. What is not known is null, never a guess.

export const keptMs = 5 * 60_000;

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const undelivered = (figures) => figures.failed + figures.skipped + figures.unconfirmed;

export const blankPoint = (time) => ({ time, written: null, undelivered: null, latencyMs: null, queued: null, waiting: null });

export class History {
  #samples = [];
  #elections = [];
  #lastCluster = null;

  noteStreams(streams, time) {
    const figures = streams.map(({ status }) => [status.id, { ...status.records, flushes: status.flushes, seconds: status.flush_seconds }]);
    const whole = streams.every(({ status }) => !status.unreachable_partitions);
    this.#samples = this.#samples.filter((sample) => sample.time > time - keptMs);
    this.#samples.push({ time, whole, streams: new Map(figures) });
  }

  /** A partition's flush counters start again with each owner, so they cannot be compared across an election. */
  noteCluster({ partitions }, time) {
    const terms = partitions.map(({ owner, term }) => `${owner}@${term}`).join();
    const last = this.#lastCluster;
    this.#elections = this.#elections.filter(({ to }) => to > time - keptMs);
    if (last && last.terms !== terms) this.#elections.push({ from: last.time, to: time });
    this.#lastCluster = { terms, time };
  }

  /** Returns the points of the stream with that id or, without one, of all streams together. */
  points(id) {
    return this.#samples.map((sample, at) => {
      const point = blankPoint(sample.time);
      const ids = id ? [id].filter((each) => sample.streams.has(each)) : [...sample.streams.keys()];
      if (!sample.whole) return point;
      point.queued = sum(ids, (each) => sample.streams.get(each).queued);
      point.waiting = sum(ids, (each) => sample.streams.get(each).waiting);
      const before = this.#samples[at - 1];
      return before?.whole && before.time < sample.time ? { ...point, ...this.#rates(before, sample, ids) } : point;
    });
  }

  #rates(before, after, ids) {
    const growth = (value) =>
      sum(ids, (id) => value(after.streams.get(id)) - (before.streams.has(id) ? value(before.streams.get(id)) : 0));
    const perSecond = (value) => (growth(value) < 0 ? null : (growth(value) * 1000) / (after.time - before.time));
    const flushes = growth((figures) => figures.flushes);
    const seconds = growth((figures) => figures.seconds);
    const elected = this.#elections.some(({ from, to }) => from < after.time && to > before.time);
    return {
      written: perSecond((figures) => figures.written),
      undelivered: perSecond(undelivered),
      latencyMs: flushes > 0 && seconds >= 0 && !elected ? (seconds * 1000) / flushes : null,
    };
  }
}
