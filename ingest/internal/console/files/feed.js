// A feed is something that is fetched again and again. It keeps its last good `data` beside any `error`.

import { redraw } from "./dom.js";

const running = new Set();

/** A feed waits this many times as long as its request took, so that a costly one stays a small load. */
const restPerWork = 4;

export class Feed {
  data = null;
  error = null;
  /** When `data` arrived. */
  time = null;
  #load;
  #options;
  #timer;
  #turn = 0;

  /** Without `everyMs` it loads until that has worked once. After `lateMs` without an answer, its data is out of date. */
  constructor(load, { everyMs, lateMs = 12_000, costly, onData } = {}) {
    this.#load = load;
    this.#options = { everyMs, lateMs, costly, onData };
  }

  start() {
    if (running.has(this)) return;
    running.add(this);
    this.refresh();
  }

  stop() {
    running.delete(this);
    clearTimeout(this.#timer);
    this.#turn++;
    this.data = this.error = null;
  }

  /** Drops the data, which is no longer what is asked for. */
  restart() {
    this.stop();
    redraw();
  }

  async refresh() {
    const { everyMs, lateMs, costly, onData } = this.#options;
    if (!running.has(this) || (this.data && !everyMs)) return;
    const [turn, started] = [++this.#turn, performance.now()];
    this.#after(lateMs, () => {
      this.error ??= new Error(`The node at ${location.host} does not answer in time.`);
      redraw();
    });
    const [outcome] = await Promise.allSettled([this.#load()]);
    if (turn !== this.#turn) return; // A later request has taken over.
    this.error = outcome.reason ?? null;
    const restMs = costly && !this.error ? restPerWork * (performance.now() - started) : 0;
    this.#after(Math.max(everyMs ?? 2000, restMs), () => this.refresh());
    if (!this.error) {
      [this.data, this.time] = [outcome.value, Date.now()];
      onData?.(this.data);
    }
    redraw();
  }

  #after(delayMs, work) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(work, delayMs);
  }
}

/** Runs these feeds and no others. */
export function follow(feeds) {
  for (const feed of running) if (!feeds.includes(feed)) feed.stop();
  for (const feed of feeds) feed.start();
}

export function refreshAll() {
  for (const feed of running) feed.refresh();
}
