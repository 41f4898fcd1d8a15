// A feed is something that is fetched again and again. It keeps its last good `data` beside any `error`.

import { redraw } from "./dom.js";

const running = new Set();

export class Feed {
  data = null;
  error = null;
  #load;
  #everyMs;
  #onData;
  #timer;
  #turn = 0;

  constructor(load, everyMs, onData) {
    this.#load = load;
    this.#everyMs = everyMs;
    this.#onData = onData;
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

  async refresh() {
    if (!running.has(this)) return;
    clearTimeout(this.#timer);
    const turn = ++this.#turn;
    const [outcome] = await Promise.allSettled([this.#load()]);
    if (turn !== this.#turn) return; // A later request has taken over.
    this.#timer = setTimeout(() => this.refresh(), this.#everyMs);
    this.error = outcome.reason ?? null;
    if (!this.error) {
      this.data = outcome.value;
      this.#onData?.(this.data);
    }
    redraw();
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
