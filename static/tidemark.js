// A live copy of Kafka topics, from a Tidemark record stream. No dependencies.

/**
 * @template [V=any]
 * @typedef {object} KafkaRecord
 * @property {string} topic
 * @property {number} partition
 * @property {number} offset
 * @property {number} timestamp Milliseconds since the epoch.
 * @property {string | null} key
 * @property {string} [keyEncoding] Absent for text.
 * @property {V} value Absent from a deleted record.
 * @property {string} [valueEncoding] Absent for JSON.
 * @property {{key: string, value: string | null, valueEncoding?: string}[]} [headers]
 * @property {boolean} [deleted]
 * @property {number} [omittedBytes] The size of a value that maxValue has replaced with null.
 * @property {string} [error] Why the record could not be decoded.
 */

/**
 * connecting: not caught up yet, or again. live: current. stale: Kafka is down.
 * paused: by pause(), or in a hidden tab. failed: refused for good. closed: by close().
 * @typedef {"connecting" | "live" | "stale" | "paused" | "failed" | "closed"} Status
 */

/**
 * @template [V=any]
 * @typedef {object} Change
 * @property {string} topic
 * @property {Map<string, KafkaRecord<V>>} state The topic's state, with this change applied.
 * @property {KafkaRecord<V>[]} records What arrived, in order, deleted ones too.
 * @property {boolean} snapshot The records replaced all that the state held.
 */

/**
 * @template [V=any]
 * @typedef {object} Options
 * @property {string | (() => string | Promise<string>)} [token] A function is called again when its token is refused or expires.
 * @property {(change: Change<V>) => void} [onChange] Called once for all records of a topic that arrive together.
 * @property {(status: Status, error?: Error) => void} [onStatus]
 * @property {(gap: {topic: string, partition: number, from: number, to: number, reason: string}) => void} [onGap] Log mode: records were lost.
 * @property {(json: string) => any} [parse] Replaces parseExact.
 * @property {string} [lastEventId] Continue from here, without a snapshot.
 * @property {boolean} [whileHidden] Stay connected in a hidden tab.
 */

const SILENCE_LIMIT = 45_000; // three missed heartbeats
const LONGEST_DELAY = 15_000;

/**
 * Opens a record stream and keeps it open.
 * @template [V=any]
 * @param {string | URL} url The stream's address, with its topics and filters.
 * @param {Options<V>} [options]
 */
export function connect(url, options = {}) {
  return new Connection(url, options);
}

/**
 * JSON.parse, except that an integer which a number cannot hold becomes a BigInt.
 * @param {string} json
 */
export function parseExact(json) {
  if (!/\d{16}/.test(json)) return JSON.parse(json);
  // Not every engine gives a reviver the source, so big integers pass through as text behind a mark that no data can foresee.
  const mark = `${Math.random()}n`;
  let inString = false;
  const marked = json.replace(/\\.|"|-?\d[\d.eE+-]*/g, (text) => {
    if (text === '"') inString = !inString;
    return !inString && /^-?\d+$/.test(text) && !Number.isSafeInteger(+text) ? `"${mark}${text}"` : text;
  });
  return JSON.parse(marked, (_, value) => (typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value));
}

/**
 * The record's key in a state. A binary key is its base64 behind a character that no text key can hold.
 * @param {{key: string | null, keyEncoding?: string}} record
 */
export function keyOf({ key, keyEncoding }) {
  return keyEncoding === "base64" ? `\ud800${key}` : (key ?? "");
}

/** A refusal that trying again cannot mend. */
class Refusal extends Error {}

/** @template [V=any] */
export class Connection {
  /**
   * Each topic's records by key. The maps stay the same objects; in log mode they stay empty.
   * @type {Map<string, Map<string, KafkaRecord<V>>>}
   */
  topics = new Map();
  /**
   * The first topic's map.
   * @type {Map<string, KafkaRecord<V>>}
   */
  state;
  /** @type {Status} */
  status = "connecting";
  /** Where the stream would continue. */
  lastEventId;

  #url;
  #options;
  #keepsState;
  /** @type {Map<string, Map<string, KafkaRecord<V>>>} Snapshots that are still arriving. */
  #snapshots = new Map();
  /** @type {Map<string, Change<V>>} What the callback has not been told. */
  #changes = new Map();
  /** @type {AbortController | undefined} */
  #running;
  /** @type {string | undefined} */
  #token;
  #paused = false;
  #opened = false; // the address has led to a stream before
  #caughtUp = false;
  #kafkaUp = true;
  #failures = 0;
  #wait = 0; // what the server asked for when it ended the stream

  /**
   * @param {string | URL} url
   * @param {Options<V>} options
   */
  constructor(url, options) {
    this.#url = new URL(url, globalThis.location?.href);
    this.#options = options;
    this.#keepsState = (this.#url.searchParams.get("from") || "snapshot") === "snapshot";
    this.lastEventId = options.lastEventId ?? this.#url.searchParams.get("lastEventId") ?? "";
    for (const topic of this.#url.searchParams.getAll("topic")) this.topics.set(topic, new Map());
    [this.state] = this.topics.values();
    if (!this.state) throw new TypeError("the stream's URL needs a topic");
    globalThis.document?.addEventListener("visibilitychange", this.#adjust);
    queueMicrotask(this.#adjust); // so that no callback runs before the caller holds the connection
  }

  /** Disconnects, and keeps the state. */
  pause() {
    this.#paused = true;
    this.#adjust();
  }

  /** Catches up from where pause() left off. */
  resume() {
    this.#paused = false;
    this.#adjust();
  }

  /** Disconnects for good. */
  close() {
    this.#end("closed");
  }

  /**
   * @param {Status} status
   * @param {Error} [error]
   */
  #end(status, error) {
    globalThis.document?.removeEventListener("visibilitychange", this.#adjust);
    this.#running?.abort();
    this.#setStatus(status, error);
  }

  #adjust = () => {
    if (this.status === "closed" || this.status === "failed") return;
    if (this.#paused || (globalThis.document?.hidden && !this.#options.whileHidden)) {
      this.#running?.abort();
      this.#running = undefined;
      this.#setStatus("paused");
    } else if (!this.#running) {
      this.#running = new AbortController();
      this.#run(this.#running.signal);
    }
  };

  /** @param {AbortSignal} stopped */
  async #run(stopped) {
    this.#setStatus("connecting");
    while (!stopped.aborted) {
      const error = await this.#read(stopped).catch((/** @type {Error} */ error) => error);
      if (stopped.aborted) return;
      if (error instanceof Refusal) return this.#end("failed", error);
      this.#setStatus("connecting", error ?? undefined);
      const delay = Math.max(this.#wait, Math.min(LONGEST_DELAY, 500 * 2 ** this.#failures++) * (0.5 + Math.random()));
      this.#wait = 0;
      await new Promise((resolve) => setTimeout(resolve, delay));
    }
  }

  /**
   * Follows one connection to its end.
   * @param {AbortSignal} stopped
   */
  async #read(stopped) {
    const attempt = new AbortController();
    const signal = AbortSignal.any([stopped, attempt.signal]);
    const watch = () => setTimeout(() => attempt.abort(new Error("the stream fell silent")), SILENCE_LIMIT);
    let watchdog = watch();
    try {
      const reader = (await this.#open(signal)).pipeThrough(new TextDecoderStream()).getReader();
      this.#opened = true;
      this.#caughtUp = false;
      this.#kafkaUp = true;
      // An event counts only when it is whole, so a cut at any byte is safe.
      for (let unfinished = ""; ; ) {
        const { value: text } = await reader.read();
        if (text === undefined || signal.aborted) return;
        clearTimeout(watchdog);
        watchdog = watch();
        unfinished += text;
        if (!text.includes("\n")) continue;
        const events = unfinished.split("\n\n");
        unfinished = events.pop() ?? "";
        try {
          for (const event of events) this.#apply(event);
        } finally {
          for (const change of this.#changes.values()) call(this.#options.onChange, change);
          this.#changes.clear();
        }
        if (!signal.aborted) this.#setStatus(!this.#kafkaUp ? "stale" : this.#caughtUp ? "live" : "connecting");
      }
    } finally {
      clearTimeout(watchdog);
      attempt.abort();
    }
  }

  /** @param {AbortSignal} signal */
  async #open(signal) {
    const { token } = this.#options;
    const reused = typeof token === "function" && this.#token !== undefined;
    this.#token ??= typeof token === "function" ? await token() : token;
    if (this.lastEventId) this.#url.searchParams.set("lastEventId", this.lastEventId);
    const response = await fetch(this.#url, { signal, headers: this.#token ? { Authorization: `Bearer ${this.#token}` } : {} });
    if (response.body && response.headers.get("Content-Type")?.startsWith("text/event-stream")) return response.body;
    this.#token = undefined;
    const { status } = response;
    const { detail = `the server answered ${status}` } = await response.json().catch(() => ({}));
    // Some proxies answer 404 while the console behind them is away.
    const fromProxy = this.#opened && response.headers.get("Content-Type") !== "application/problem+json";
    const passing = fromProxy || status < 400 || status >= 500 || status === 408 || status === 429 || (reused && (status === 401 || status === 403));
    throw passing ? new Error(detail) : new Refusal(detail);
  }

  /** @param {string} text One event. */
  #apply(text) {
    /** @type {Record<string, string>} */
    const fields = {};
    for (const line of text.split("\n")) {
      const colon = line.indexOf(":");
      if (colon > 0) fields[line.slice(0, colon)] = line.slice(colon + (line[colon + 1] === " " ? 2 : 1));
    }
    switch (fields.event) {
      case "put":
      case "delete":
        this.#receive((this.#options.parse ?? parseExact)(fields.data));
        break;
      case "reset":
        this.#snapshots.set(JSON.parse(fields.data).topic, new Map());
        this.#caughtUp = false;
        break;
      case "ready":
        this.#swapSnapshots();
        this.#caughtUp = true;
        this.#failures = 0;
        break;
      case "status":
        this.#kafkaUp = JSON.parse(fields.data).kafka === "up";
        break;
      case "gap":
        call(this.#options.onGap, JSON.parse(fields.data));
        break;
      case "end": {
        const { reason, detail, retry } = JSON.parse(fields.data);
        const renewable = reason.startsWith("token-") && typeof this.#options.token === "function";
        this.#token = undefined;
        if (renewable) throw new Error(detail); // without the wait that suits a client with a dead token
        if (!retry) throw new Refusal(detail);
      }
    }
    if (fields.retry && fields.event === "end") this.#wait = Number(fields.retry);
    this.lastEventId = fields.id ?? this.lastEventId;
  }

  /** @param {KafkaRecord<V>} record */
  #receive(record) {
    let state = this.#snapshots.get(record.topic);
    if (!state) {
      const change = this.#change(record.topic);
      change.records.push(record);
      state = change.state;
    }
    if (record.deleted) state.delete(keyOf(record));
    else if (this.#keepsState) state.set(keyOf(record), record);
  }

  #swapSnapshots() {
    for (const [topic, snapshot] of this.#snapshots) {
      const { state } = Object.assign(this.#change(topic), { records: [...snapshot.values()], snapshot: true });
      state.clear();
      for (const [key, record] of snapshot) state.set(key, record);
    }
    this.#snapshots.clear();
  }

  /** @param {string} topic */
  #change(topic) {
    /** @type {Change<V>} */
    const change = this.#changes.get(topic) ?? { topic, state: this.topics.get(topic) ?? new Map(), records: [], snapshot: false };
    this.#changes.set(topic, change);
    return change;
  }

  /**
   * @param {Status} status
   * @param {Error} [error]
   */
  #setStatus(status, error) {
    if (status === this.status && !error) return;
    this.status = status;
    call(this.#options.onStatus, status, error);
  }
}

/**
 * Runs a callback. What it throws is reported as uncaught, and does not break the stream.
 * @template {unknown[]} A
 * @param {((...args: A) => void) | undefined} callback
 * @param {A} args
 */
function call(callback, ...args) {
  try {
    callback?.(...args);
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}
