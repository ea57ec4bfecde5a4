import { z } from 'zod';
import { lanesNamed } from '../../core/lanes.ts';
import { OptionsError, parseOptions, port, strictOptions, suggest } from '../../core/options.ts';
import type { Queue, QueueSummary, Store, StoredAccount } from '../../core/store.ts';
import { aboutBot, aboutEndpoint, aboutLane, aboutLetter } from './findings.ts';
import { NOTHING_WAITING, type Finding } from './findings.ts';
import { toLetter, type Letter, type LetterRef } from './letter.ts';
import { endpointOf, toOverview, type Overview } from './overview.ts';

/** Picks the letters that match every field given. */
export interface LetterFilter {
  endpoint?: string | undefined;
  direction?: 'in' | 'out' | undefined;
  conversation?: string | undefined;
  reason?: string | undefined;
  id?: string | undefined;
}

/** A store as seen from outside. It works beside a running bot, and never creates or takes a store. */
export interface Operator {
  status(): Promise<Overview>;
  /** What one conversation waits for, the most fundamental cause first. It is never empty. */
  why(conversation: string, filter?: { endpoint?: string | undefined }): Promise<Finding[]>;
  /** The conversations that have been held up for longest. Default limit 50. */
  blocked(options?: {
    limit?: number | undefined;
    endpoint?: string | undefined;
  }): Promise<Finding[]>;
  /** Dead and parked rows, queue by queue and oldest first, read as they are asked for. */
  letters(filter?: LetterFilter): AsyncGenerator<Letter>;
  /** Queues it again, last in its conversation. False if it is not set aside. */
  retry(letter: LetterRef): Promise<boolean>;
  /** Erases its content, and remembers its id. False if it is not set aside. */
  discard(letter: LetterRef): Promise<boolean>;
}

/** The options of `createOperator`. */
export interface OperatorOptions {
  /** Ids to report even if the store has never heard of them. Default none. */
  endpoints?: readonly string[] | undefined;
}

interface Place extends Omit<LetterRef, 'id'> {
  queue: Queue;
  summary: QueueSummary;
}

const PAGE = 100;
const LETTERS_EXPLAINED = 10;
/** A turn or a pause shorter than this is ordinary work, and blocks nobody. */
const BLOCKED_AFTER_MS = 5000;

const text = z.string().optional();
const storeSchema = port<Store>('a store, such as sqliteStore({ path })', 'accounts', 'holders');
const optionsSchema = strictOptions({ endpoints: z.array(z.string()).default([]) });
const whySchema = strictOptions({ endpoint: text });
const blockedSchema = strictOptions({ endpoint: text, limit: z.int().positive().default(50) });

/** A misspelt key would pick every letter, and the caller may discard what it picks. */
const filterSchema = strictOptions({
  endpoint: text,
  direction: z.enum(['in', 'out']).optional(),
  conversation: text,
  reason: text,
  id: text,
});

/** The operator's commands, as functions on a store. */
export function createOperator(store: Store, options: OperatorOptions = {}): Operator {
  parseOptions('createOperator', storeSchema, store);
  const { endpoints } = parseOptions('createOperator', optionsSchema, options);

  function placesOf(accounts: StoredAccount[], { endpoint, direction }: LetterFilter): Place[] {
    const known = [...new Set([...endpoints, ...accounts.map(endpointOf)])];
    if (endpoint !== undefined && !known.includes(endpoint)) {
      const advice = known.length > 0 ? suggest(endpoint, known) : 'The store is empty.';
      throw new OptionsError(`There is no endpoint "${endpoint}". ${advice}`);
    }
    return accounts
      .filter((account) => endpoint === undefined || endpointOf(account) === endpoint)
      .flatMap(({ inbox, outbox, ...address }) =>
        (direction ? [direction] : (['in', 'out'] as const)).map((way) => ({
          endpoint: endpointOf(address),
          direction: way,
          queue: store.queue({ ...address, direction: way }),
          summary: way === 'in' ? inbox : outbox,
        })),
      );
  }

  async function survey(filter: LetterFilter = {}): Promise<[Overview, Place[]]> {
    const [accounts, holders] = await Promise.all([store.accounts(), store.holders()]);
    return [toOverview(accounts, holders, endpoints, Date.now()), placesOf(accounts, filter)];
  }

  async function* failedIn(place: Place, filter: LetterFilter): AsyncGenerator<Letter> {
    const { queue, summary, direction } = place;
    const { id, conversation, reason } = filter;
    if (summary.failed === 0) return;
    const lanes = conversation === undefined ? [undefined] : lanesNamed(conversation, direction);
    for (const lane of lanes) {
      for (let after: string | undefined, isLast = false; !isLast;) {
        const rows =
          id === undefined
            ? await queue.list({ state: 'failed', lane, after, limit: PAGE })
            : [await queue.find({ id })];
        for (const row of rows) {
          if (row?.state !== 'failed' || (lane !== undefined && row.lane !== lane)) continue;
          if (reason === undefined || row.reason === reason) yield toLetter(place, row);
        }
        after = rows.at(-1)?.id;
        isLast = rows.length < PAGE;
      }
    }
  }

  async function heldIn(
    { endpoint, direction, queue }: Place,
    overview: Overview,
    request: { lane?: string; limit: number },
  ): Promise<Finding[]> {
    const link = overview.endpoints.find(({ id }) => id === endpoint)!.state;
    return (await queue.lanes(request))
      .filter(({ state, head }) => {
        if (request.lane !== undefined || head.lastError !== undefined) return true;
        const since = state === 'claimed' ? head.lastAttemptAt! : head.receivedAt;
        return overview.at - since >= BLOCKED_AFTER_MS;
      })
      .map((lane) => aboutLane({ endpoint, direction }, lane, link, overview.at));
  }

  async function explain(place: Place, overview: Overview, name: string): Promise<Finding[]> {
    const lanes = place.summary.backlog > 0 ? lanesNamed(name, place.direction) : [];
    const held = lanes.map((lane) => heldIn(place, overview, { lane, limit: 1 }));
    const findings = (await Promise.all(held)).flat();
    let explained = 0;
    for await (const letter of failedIn(place, { conversation: name })) {
      if (++explained > LETTERS_EXPLAINED) {
        findings.at(-1)!.problem += ' More are set aside; "hawser dead list" shows them all.';
        break;
      }
      findings.push(aboutLetter(letter));
    }
    return findings;
  }

  // Only the calls of one moment share a survey, so retrying thousands does not repeat it.
  let addresses: Promise<Map<string, StoredAccount>> | undefined;

  async function settle(action: 'resubmit' | 'discard', letter: LetterRef): Promise<boolean> {
    addresses ??= store
      .accounts()
      .then((accounts) => new Map(accounts.map((account) => [endpointOf(account), account])))
      .finally(() => (addresses = undefined));
    const account = (await addresses).get(letter.endpoint);
    if (!account) return false;
    const { channel, accountId } = account;
    const queue = store.queue({ channel, accountId, direction: letter.direction });
    return queue[action]({ now: Date.now(), id: letter.id });
  }

  return {
    status: async () => (await survey())[0],
    retry: (letter) => settle('resubmit', letter),
    discard: (letter) => settle('discard', letter),

    async *letters(given = {}) {
      const filter = parseOptions('letters', filterSchema, given);
      for (const place of placesOf(await store.accounts(), filter)) yield* failedIn(place, filter);
    },

    async blocked(given = {}) {
      const { limit, endpoint } = parseOptions('blocked', blockedSchema, given);
      const [overview, places] = await survey({ endpoint });
      const held = places
        .filter(({ summary }) => summary.backlog > 0)
        .sort((a, b) => a.summary.oldestAt! - b.summary.oldestAt!)
        .slice(0, limit)
        .map((place) => heldIn(place, overview, { limit }));
      return (await Promise.all(held))
        .flat()
        .sort((a, b) => a.since! - b.since!)
        .slice(0, limit);
    },

    async why(conversation, given = {}) {
      const { endpoint } = parseOptions('why', whySchema, given);
      const [overview, places] = await survey({ endpoint });
      const explained = places.map((place) => explain(place, overview, conversation));
      const own = (await Promise.all(explained)).flat();
      // With no row to go by, any endpoint that is down may be the one that should have heard it.
      const involved = new Set(
        endpoint === undefined ? own.map((one) => one.endpoint) : [endpoint],
      );
      const links = overview.endpoints
        .filter(({ id, state }) => (involved.size > 0 ? involved.has(id) : state !== 'unserved'))
        .map((one) => aboutEndpoint(one, overview.at));
      const findings = [
        aboutBot(overview),
        ...links,
        ...(own.length > 0 ? own : [NOTHING_WAITING]),
      ];
      return findings.filter((finding) => finding !== undefined);
    },
  };
}
