import { z } from 'zod';
import { parseOptions, port, strictOptions } from '../../core/options.ts';
import type { AccountAddress, Queue } from '../../core/queue.ts';
import type { Store } from '../../core/store.ts';
import { findBlocked, explainWaits } from './blocked.ts';
import { countLetters, lettersIn, toLetter } from './dead-letters.ts';
import type { Letter, LetterFilter, LetterRef } from './dead-letters.ts';
import { explainBot, explainEndpoint, explainLetter, NOTHING_WAITING } from './explain.ts';
import type { Finding } from './explain.ts';
import { endpointOf, toOverview, type Overview } from './overview.ts';
import { selectQueues, type QueueInfo, type QueueFilter, type StoreView } from './queues.ts';
import { explainTimers, readNext } from './timers.ts';

/** A store as seen from outside. It works beside a running bot, and never creates or takes a store. */
export interface Operator {
  status(): Promise<Overview>;
  /** What one conversation waits for, the most fundamental cause first, and its timers. It is never empty. */
  why(conversation: string, filter?: { endpoint?: string | undefined }): Promise<Finding[]>;
  /**
   * The conversations that have been held up for longest, after the most overdue timer of each
   * endpoint that has one. Default limit 50.
   */
  blocked(options?: {
    limit?: number | undefined;
    endpoint?: string | undefined;
  }): Promise<Finding[]>;
  /** Dead and parked rows, queue by queue and oldest first, read as they are asked for. */
  letters(filter?: LetterFilter): AsyncGenerator<Letter>;
  /**
   * Queues it again, last in its conversation. False if it is not set aside. Of a merged burst, retry
   * the first message, whose turn completes the others.
   */
  retry(letter: LetterRef): Promise<boolean>;
  /** Erases its content, and remembers its id. False if it is not set aside. */
  discard(letter: LetterRef): Promise<boolean>;
  /** @internal Undefined if it is not set aside. */
  letter(letter: LetterRef): Promise<Letter | undefined>;
  /** @internal */
  view(filter?: QueueFilter): Promise<StoreView>;
}

/** The options of `createOperator`. */
export interface OperatorOptions {
  /** Ids to report even if the store has no record of them. Default none. */
  endpoints?: readonly string[] | undefined;
}

const MAX_EXPLAINED = 10;
const MAX_NEXT = 5;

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
  search: text,
}).refine(({ id, search }) => id === undefined || search === undefined, {
  path: ['search'],
  message: 'cannot be given with an id',
});

/** The operator's commands, as functions on a store. */
export function createOperator(store: Store, options: OperatorOptions = {}): Operator {
  parseOptions('createOperator', storeSchema, store);
  const { endpoints } = parseOptions('createOperator', optionsSchema, options);

  const addresses = new Map<string, AccountAddress>();

  async function view(filter: QueueFilter = {}): Promise<StoreView> {
    const [accounts, holders] = await Promise.all([store.accounts(), store.holders()]);
    for (const { channel, accountId } of accounts) {
      addresses.set(endpointOf({ channel, accountId }), { channel, accountId });
    }
    const next = await readNext(store, accounts, MAX_NEXT);
    const overview = toOverview(accounts, holders, endpoints, next, Date.now());
    return { overview, queues: selectQueues(store, accounts, endpoints, filter) };
  }

  async function explain(queue: QueueInfo, overview: Overview, name: string): Promise<Finding[]> {
    const findings = await explainWaits(name, queue, overview);
    const timers = await explainTimers(name, queue, overview, findings);
    let explained = 0;
    for await (const letter of lettersIn(queue, { conversation: name })) {
      if (++explained > MAX_EXPLAINED) {
        const rest = (await countLetters([queue], { conversation: name })) - MAX_EXPLAINED;
        findings.at(-1)!.problem += ` ${rest} more set aside; "hawser dead list" shows them all.`;
        break;
      }
      findings.push(explainLetter(letter));
    }
    return [...findings, ...timers];
  }

  // Concurrent calls share one read, so retrying thousands of letters does not repeat it.
  let reading: Promise<unknown> | undefined;

  async function queueOf({ endpoint, direction }: LetterRef): Promise<Queue | undefined> {
    if (!addresses.has(endpoint)) await (reading ??= view().finally(() => (reading = undefined)));
    const address = addresses.get(endpoint);
    return address && store.queue({ ...address, direction });
  }

  async function settle(action: 'resubmit' | 'discard', letter: LetterRef): Promise<boolean> {
    return (await queueOf(letter))?.[action]({ now: Date.now(), id: letter.id }) ?? false;
  }

  return {
    view,
    status: async () => (await view()).overview,
    retry: (letter) => settle('resubmit', letter),
    discard: (letter) => settle('discard', letter),

    async letter(letter) {
      const row = await (await queueOf(letter))?.find({ id: letter.id });
      return row?.state === 'failed' ? toLetter(letter, row) : undefined;
    },

    async *letters(given = {}) {
      const filter = parseOptions('letters', filterSchema, given);
      const { queues } = await view(filter);
      for (const queue of queues) yield* lettersIn(queue, filter);
    },

    async blocked(given = {}) {
      const { limit, endpoint } = parseOptions('blocked', blockedSchema, given);
      return (await findBlocked(await view({ endpoint }), { skip: 0, limit })).findings;
    },

    async why(conversation, given = {}) {
      const { endpoint } = parseOptions('why', whySchema, given);
      const { overview, queues } = await view({ endpoint });
      const explained = queues.map((queue) => explain(queue, overview, conversation));
      const found = (await Promise.all(explained)).flat();
      // A timer that lies ahead does not explain a silence, so it comes last.
      const waits = found.filter(({ code }) => code !== 'timer');
      const timers = found.filter(({ code }) => code === 'timer');
      // If the conversation has no rows, any endpoint that is down may have missed its messages.
      const involved = new Set(
        endpoint === undefined ? waits.map((each) => each.endpoint) : [endpoint],
      );
      const outages = overview.endpoints
        .filter(({ id, state }) => (involved.size > 0 ? involved.has(id) : state !== 'unserved'))
        .map((each) => explainEndpoint(each, overview.at));
      const findings = [
        explainBot(overview),
        ...outages,
        ...(waits.length > 0 ? waits : [NOTHING_WAITING]),
        ...timers,
      ];
      return findings.filter((finding) => finding !== undefined);
    },
  };
}
