/** Discord's rate limits, as its responses have reported them. Nothing here waits. */

export interface Limit {
  readonly retryAfterMs: number;
  readonly scope: 'destination' | 'account';
}

export interface Buckets {
  /** The limit that a request would run into. Each 429 counts towards a ban of the IP address. */
  check(method: string, path: string): Limit | undefined;
  /** Records the limits in a response. `limit` is what a 429 asked for. */
  update(method: string, path: string, headers: Headers, limit?: Limit): void;
}

const GLOBAL = 'global';

/** A limit belongs to a route, and to the channel, guild or webhook that the path begins with. */
function locate(method: string, path: string): { route: string; owner: string } {
  const template = path
    .replace(/\?.*/, '')
    .replace(/\/reactions\/.*/, '/reactions')
    .replace(/^\/(interactions|webhooks)\/\d+\/[^/]+/, '/$1')
    .replace(/\/\d+/g, '/:id');
  return { route: `${method} ${template}`, owner: /^\/\w+\/(\d+)/.exec(path)?.[1] ?? '' };
}

export function createBuckets(monotonic: () => number): Buckets {
  /** Routes that Discord gives one name share one limit. */
  const names = new Map<string, string>();
  /** Only exhausted buckets are kept, oldest first. */
  const exhaustedUntil = new Map<string, number>();

  function exhaust(key: string, forMs: number): void {
    exhaustedUntil.delete(key);
    for (const [other, until] of exhaustedUntil) {
      if (until > monotonic()) break;
      exhaustedUntil.delete(other);
    }
    exhaustedUntil.set(key, monotonic() + forMs);
  }

  function limitOf(key: string, scope: Limit['scope']): Limit | undefined {
    const retryAfterMs = Math.ceil((exhaustedUntil.get(key) ?? -Infinity) - monotonic());
    return retryAfterMs > 0 ? { retryAfterMs, scope } : undefined;
  }

  return {
    check(method, path) {
      // Answers to interactions are outside the global limit.
      if (path.startsWith('/interactions/')) return undefined;
      const { route, owner } = locate(method, path);
      return (
        limitOf(GLOBAL, 'account') ??
        limitOf(`${names.get(route) ?? route}/${owner}`, 'destination')
      );
    },
    update(method, path, headers, limit) {
      const { route, owner } = locate(method, path);
      const name = headers.get('x-ratelimit-bucket');
      if (name) names.set(route, name);
      const key = `${names.get(route) ?? route}/${owner}`;
      const resetMs = Math.ceil(Number(headers.get('x-ratelimit-reset-after')) * 1000);
      if (limit) exhaust(limit.scope === 'account' ? GLOBAL : key, limit.retryAfterMs);
      else if (headers.get('x-ratelimit-remaining') === '0' && resetMs > 0) exhaust(key, resetMs);
    },
  };
}
