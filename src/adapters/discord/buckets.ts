/** Discord's rate limits, as its responses have reported them. Nothing here waits. */

export interface Limit {
  readonly retryAfterMs: number;
  readonly scope: 'destination' | 'account';
}

const GLOBAL = 'global';

/** A limit belongs to a route, and to the channel, guild or webhook that the path begins with. */
function locate(method: string, path: string): { route: string; owner: string } {
  const template = path
    .replace(/\?.*/, '')
    .replace(/\/reactions\/.*/, '/reactions')
    .replace(/^\/(interactions|webhooks)\/\d+\/[^/]+/, '/$1')
    .replace(/\/\d+/g, '/:id');
  // Each of a webhook's tokens has a limit of its own.
  const owner = /^\/(?:webhooks\/(\d+\/[^/?]+)|\w+\/(\d+))/.exec(path);
  return { route: `${method} ${template}`, owner: owner?.[1] ?? owner?.[2] ?? '' };
}

export class Buckets {
  /** Routes that Discord gives one name share one limit. */
  readonly #names = new Map<string, string>();
  /** Only exhausted buckets are kept, oldest first. All times are monotonic. */
  readonly #exhaustedUntil = new Map<string, number>();

  /** The limit that a request would run into. Each 429 counts towards a ban of the IP address. */
  check(method: string, path: string, now: number): Limit | undefined {
    // Answers to interactions are outside the global limit.
    if (path.startsWith('/interactions/')) return undefined;
    const { route, owner } = locate(method, path);
    const key = `${this.#names.get(route) ?? route}/${owner}`;
    return this.#limitOf(GLOBAL, 'account', now) ?? this.#limitOf(key, 'destination', now);
  }

  /** Records the limits in a response. `limit` is what a 429 asked for. */
  update(method: string, path: string, now: number, headers: Headers, limit?: Limit): void {
    const { route, owner } = locate(method, path);
    const name = headers.get('x-ratelimit-bucket');
    if (name) this.#names.set(route, name);
    const key = `${this.#names.get(route) ?? route}/${owner}`;
    const resetMs = Math.ceil(Number(headers.get('x-ratelimit-reset-after')) * 1000);
    const isSpent = headers.get('x-ratelimit-remaining') === '0' && resetMs > 0;
    if (limit) this.#exhaust(limit.scope === 'account' ? GLOBAL : key, limit.retryAfterMs, now);
    else if (isSpent) this.#exhaust(key, resetMs, now);
  }

  #exhaust(key: string, forMs: number, now: number): void {
    this.#exhaustedUntil.delete(key);
    for (const [other, until] of this.#exhaustedUntil) {
      if (until > now) break;
      this.#exhaustedUntil.delete(other);
    }
    this.#exhaustedUntil.set(key, now + forMs);
  }

  #limitOf(key: string, scope: Limit['scope'], now: number): Limit | undefined {
    const retryAfterMs = Math.ceil((this.#exhaustedUntil.get(key) ?? -Infinity) - now);
    return retryAfterMs > 0 ? { retryAfterMs, scope } : undefined;
  }
}
