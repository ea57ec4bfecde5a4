const MAX_ENTRIES = 10_000;

/** A map that forgets an entry after a time, or when 10,000 newer ones have been set. */
export class Recent<Value> {
  /** Oldest first. */
  readonly #entries = new Map<string, { value: Value; until: number }>();
  readonly #lifeMs: number;
  readonly #clock: { monotonic(): number };

  /** With no arguments, only newer entries make it forget. */
  constructor(lifeMs = Infinity, clock = { monotonic: (): number => 0 }) {
    this.#lifeMs = lifeMs;
    this.#clock = clock;
  }

  get(key: string): Value | undefined {
    const entry = this.#entries.get(key);
    return entry && entry.until > this.#clock.monotonic() ? entry.value : undefined;
  }

  set(key: string, value: Value): void {
    const now = this.#clock.monotonic();
    this.#entries.delete(key);
    for (const [oldest, { until }] of this.#entries) {
      if (until > now && this.#entries.size < MAX_ENTRIES) break;
      this.#entries.delete(oldest);
    }
    this.#entries.set(key, { value, until: now + this.#lifeMs });
  }

  delete(key: string): void {
    this.#entries.delete(key);
  }

  clear(): void {
    this.#entries.clear();
  }

  /** Oldest first. */
  values(): Value[] {
    const now = this.#clock.monotonic();
    return [...this.#entries.values()].filter(({ until }) => until > now).map(({ value }) => value);
  }
}
