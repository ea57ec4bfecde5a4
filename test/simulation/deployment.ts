/** The operator's side: which endpoints are configured, and the reloads that change that. */
import { defineAdapter, type AdapterContext, type AdapterEndpoint } from '../../src/index.ts';
import type { AdapterInstance, Runtime } from '../../src/index.ts';
import type { FakeProcess } from '../../src/testing/test-runtime-process.ts';
import type { Step } from './schedule.ts';
import { CHANNEL, type World } from './world.ts';

type Reload = Extract<Step, { type: 'reload' }>;
type Settings = { name: string; revision: number; breaks?: Reload['breaks'] };
/** By the name of the account. */
type Config = Map<string, Settings>;

/** One created endpoint. */
export interface Owner {
  /** It belongs, or has belonged, to a committed generation. */
  isCommitted(): boolean;
  /** Nothing has happened that allows it to disconnect. */
  isWanted(): boolean;
}

interface Created extends Settings {
  process: FakeProcess;
  isRetired: boolean;
  isReleased: boolean;
}

export class Deployment {
  readonly #world: World;
  readonly #names: string[];
  readonly #created: Created[] = [];
  readonly #pending = new Map<Config, FakeProcess>();
  /** The revisions that have been committed. */
  readonly #served = new Set([0]);
  #current: Config;
  #revisions = 0;

  constructor(world: World, names: string[]) {
    this.#world = world;
    this.#names = names;
    this.#current = new Map(names.map((name) => [name, { name, revision: 0 }]));
  }

  get #proposed() {
    return [...this.#pending].filter(([, { isAlive }]) => isAlive).map(([config]) => config);
  }

  get isReloading() {
    return this.#proposed.length > 0;
  }

  /** An account that is not configured, if there is one. */
  get missing() {
    return this.#names.find((name) => !this.#current.has(name));
  }

  /** How many created endpoints have not had their `stop` hook run. */
  get unreleased() {
    return this.#created.filter(({ process, isReleased }) => process.isAlive && !isReleased).length;
  }

  /** What one process is configured through. No reload changes the `others`. */
  forProcess(
    process: FakeProcess,
    build: (context: AdapterContext, owner: Owner) => AdapterEndpoint,
    others: AdapterInstance[] = [],
  ) {
    const adapter = defineAdapter<Settings>({
      id: CHANNEL,
      capabilities: ['inbound', 'outbound'],
      create: (context) => {
        const { name, revision, breaks } = context.config;
        if (breaks === 'create') throw new Error('The candidate cannot be created.');
        const created = { name, revision, process, isRetired: false, isReleased: false };
        this.#created.push(created);
        return {
          ...build(context, this.#ownerOf(created)),
          exclusive: this.#world.schedule.isExclusive,
          start() {
            if (breaks === 'start') throw new Error('The candidate cannot start.');
          },
          open() {
            if (breaks === 'open') throw new Error('The candidate cannot open.');
          },
          stop: () => void (created.isReleased = true),
        };
      },
    });
    const adaptersOf = (config: Config) =>
      [...config.values()]
        .flatMap((settings) =>
          settings.breaks === 'config' ? [adapter(settings), adapter(settings)] : adapter(settings),
        )
        .concat(others);
    return {
      adapters: adaptersOf(this.#current),
      reload: (runtime: Runtime, step: Reload) => {
        const config = this.#propose(step);
        void this.#follow(config, process, runtime.reload({ adapters: adaptersOf(config) }));
      },
    };
  }

  #ownerOf(created: Created): Owner {
    const isIn = (config: Config) => config.get(created.name)?.revision === created.revision;
    return {
      isCommitted: () => this.#served.has(created.revision),
      isWanted: () => !created.isRetired && [this.#current, ...this.#proposed].every(isIn),
    };
  }

  #propose({ account: name, change, breaks }: Reload) {
    const config = new Map(this.#current);
    const revise = (each: string, breaking?: Reload['breaks']) =>
      config.set(each, { name: each, revision: ++this.#revisions, breaks: breaking });
    if (change === 'remove') config.delete(name);
    if (change === 'changeAll') for (const each of this.#names) revise(each);
    if (change === 'change' || change === 'changeAll') revise(name, breaks);
    return config;
  }

  async #follow(config: Config, process: FakeProcess, outcome: Promise<unknown>) {
    const world = this.#world;
    const isBroken = [...config.values()].some(({ breaks }) => breaks);
    this.#pending.set(config, process);
    const error = await outcome.then(
      () => undefined,
      (thrown: Error & { code?: string }) => thrown,
    );
    this.#pending.delete(config);
    if (!process.isAlive) return;
    world.log(error ? `reload rejected: ${error.message}` : 'reload committed');
    world.reached.add(error ? 'reload rolled back' : 'reload committed');
    if (error) {
      const hasCause = isBroken || error.code === 'not_running';
      const mayNotConnect = world.troubles + world.upsets > 0;
      world.expect(hasCause || mayNotConnect, 'Reload', () => `it failed: ${error.message}`);
      return;
    }
    world.expect(!isBroken, 'Reload', () => 'a broken candidate was committed');
    this.#current = config;
    for (const { revision } of config.values()) this.#served.add(revision);
    for (const created of this.#created) {
      created.isRetired ||= config.get(created.name)?.revision !== created.revision;
    }
  }
}
