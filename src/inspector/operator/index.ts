import { z } from 'zod';
import { parseOptions, port, strictOptions } from '../../core/options.ts';
import type { AccountAddress, Queue } from '../../core/queue.ts';
import type { Store } from '../../core/store.ts';
import { aboutBot, aboutEndpoint, aboutLetter, NOTHING_WAITING, type Finding } from './findings.ts';
import { heldUp, waitsOf, type HeldUp } from './held.ts';
import { toLetter, type Letter, type LetterFilter } from './letter.ts';
import type { LetterHead, LetterRef } from './letter.ts';
import { endpointOf, toOverview, type Overview } from './overview.ts';
import { placesOf, type Place, type PlaceFilter, type Range } from './place.ts';
import { countLetters, latestLetters, lettersIn } from './set-aside.ts';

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
  /** @internal Undefined if it is not set aside. */
  letter(letter: LetterRef): Promise<Letter | undefined>;
  /** @internal */
  survey(filter?: PlaceFilter): Promise<Survey>;
}

/** @internal One look at every queue, which the longer reads of a page or a command then share. */
export interface Survey {
  overview: Overview;
  heldUp(range: Range): Promise<HeldUp>;
  countLetters(filter: LetterFilter): Promise<number>;
  latestLetters(filter: LetterFilter, range: Range): Promise<LetterHead[]>;
}

/** The options of `createOperator`. */
export interface OperatorOptions {
  /** Ids to report even if the store has never heard of them. Default none. */
  endpoints?: readonly string[] | undefined;
}

const LETTERS_EXPLAINED = 10;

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

  async function look(filter: PlaceFilter = {}): Promise<[Overview, Place[]]> {
    const [accounts, holders] = await Promise.all([store.accounts(), store.holders()]);
    for (const { channel, accountId } of accounts) {
      addresses.set(endpointOf({ channel, accountId }), { channel, accountId });
    }
    const overview = toOverview(accounts, holders, endpoints, Date.now());
    return [overview, placesOf(store, accounts, endpoints, filter)];
  }

  async function survey(filter?: PlaceFilter): Promise<Survey> {
    const [overview, places] = await look(filter);
    return {
      overview,
      heldUp: (range) => heldUp(places, overview, range),
      countLetters: (matching) => countLetters(places, matching),
      latestLetters: (matching, range) => latestLetters(places, matching, range),
    };
  }

  async function explain(place: Place, overview: Overview, name: string): Promise<Finding[]> {
    const findings = await waitsOf(name, place, overview);
    let explained = 0;
    for await (const letter of lettersIn(place, { conversation: name })) {
      if (++explained > LETTERS_EXPLAINED) {
        const rest = (await countLetters([place], { conversation: name })) - LETTERS_EXPLAINED;
        findings.at(-1)!.problem += ` ${rest} more set aside; "hawser dead list" shows them all.`;
        break;
      }
      findings.push(aboutLetter(letter));
    }
    return findings;
  }

  // The calls of one moment share a look, so retrying thousands does not repeat it.
  let looking: Promise<unknown> | undefined;

  async function queueOf({ endpoint, direction }: LetterRef): Promise<Queue | undefined> {
    if (!addresses.has(endpoint)) await (looking ??= look().finally(() => (looking = undefined)));
    const address = addresses.get(endpoint);
    return address && store.queue({ ...address, direction });
  }

  async function settle(action: 'resubmit' | 'discard', letter: LetterRef): Promise<boolean> {
    return (await queueOf(letter))?.[action]({ now: Date.now(), id: letter.id }) ?? false;
  }

  return {
    survey,
    status: async () => (await look())[0],
    retry: (letter) => settle('resubmit', letter),
    discard: (letter) => settle('discard', letter),

    async letter(letter) {
      const row = await (await queueOf(letter))?.find({ id: letter.id });
      return row?.state === 'failed' ? toLetter(letter, row) : undefined;
    },

    async *letters(given = {}) {
      const filter = parseOptions('letters', filterSchema, given);
      const [, places] = await look(filter);
      for (const place of places) yield* lettersIn(place, filter);
    },

    async blocked(given = {}) {
      const { limit, endpoint } = parseOptions('blocked', blockedSchema, given);
      const [overview, places] = await look({ endpoint });
      return (await heldUp(places, overview, { skip: 0, limit })).findings;
    },

    async why(conversation, given = {}) {
      const { endpoint } = parseOptions('why', whySchema, given);
      const [overview, places] = await look({ endpoint });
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
