/** The bot behind a test runtime: one process after another, on one store and one clock. */
import type { RuntimeReport } from '../actors/runtime/events.ts';
import { createRuntime, type Runtime } from '../actors/runtime/index.ts';
import type { Handlers } from '../actors/turns/types.ts';
import { local } from '../adapters/local/index.ts';
import { silentLogger } from '../core/logger.ts';
import type { RequestOf } from '../core/queue.ts';
import type { Store } from '../core/store.ts';
import { createStoreClient } from '../stores/client.ts';
import { createEngine, IN_MEMORY, type Answer, type Call } from '../stores/sqlite/engine.ts';
import { Chats } from './test-runtime-chat.ts';
import { HandlerCalls } from './test-runtime-handlers.ts';
import { createPlaces, LOCAL, type Places } from './test-runtime-places.ts';
import type { Platform } from './test-runtime-platform.ts';
import { startProcess, type FakeProcess } from './test-runtime-process.ts';
import { TestTime } from './test-runtime-time.ts';
import type { SayOptions, TestRuntimeOptions } from './test-runtime-types.ts';

export type BotOptions = Omit<TestRuntimeOptions, keyof Handlers> & Handlers;

function completesTurn(call: Call): boolean {
  if (call.name !== 'exchange' || call.address.direction !== 'in') return false;
  const { writes } = call.request as RequestOf<'exchange'>;
  return writes.some(({ settlement }) => settlement.kind === 'complete');
}

export class Bot {
  readonly events: RuntimeReport[] = [];
  readonly handlers = new HandlerCalls();
  readonly chats: Chats;
  readonly places: Places;
  readonly time: TestTime;
  /** The test's own client, which no crash cuts off. */
  readonly store: Store;
  /** The latest process's. */
  runtime!: Runtime;
  readonly #settings: BotOptions;
  readonly #engine = createEngine(IN_MEMORY);
  #process!: FakeProcess;
  /** `ended` is how many handler calls had ended when it was planned. */
  #crash: { at: SayOptions['crash']; ended: number } | undefined;

  constructor(options: BotOptions, platform: Platform | undefined) {
    const { client, buttons: asked, platform: _, endpoints = [], ...settings } = options;
    const buttons = asked ?? (platform !== undefined || settings.presses === 'turn');
    this.#settings = settings;
    this.store = createStoreClient((listener) => ({
      post: (calls) => listener.answered(this.#engine.run(calls)),
      async close() {},
    })).store;
    this.chats = new Chats({ client, buttons, platform });
    this.places = createPlaces(this.store, this.chats.home, endpoints);
    this.time = new TestTime({
      settle: () => this.settle(),
      hasBacklog: () =>
        this.runtime.status().endpoints.some(({ inbox, outbox }) => inbox.backlog + outbox.backlog),
    });
  }

  async boot(): Promise<void> {
    const process = startProcess(this.#engine, this.time.runtimeClock, (calls, commit) =>
      this.#commitOrCrash(calls, commit),
    );
    this.#process = process;
    this.runtime = createRuntime({
      ...this.#settings,
      ...this.handlers.track(this.#settings, process),
      logger: this.#settings.logger ?? silentLogger,
      store: process.store,
      clock: process.clock,
      adapters: [...this.places.chats.map((peer) => this.chats.adapterFor(peer, process)), local()],
    } as Parameters<typeof createRuntime>[0]);
    this.runtime.events$.subscribe((report) => process.isAlive && this.#record(report));
    await this.runtime.start();
  }

  kill(): void {
    this.#process.kill();
    this.handlers.forgetRunning();
  }

  /** Plans a crash at the next turn's commit, unless `cause` rejects. */
  async withCrash(at: SayOptions['crash'], cause: () => Promise<unknown>): Promise<void> {
    const { ended } = this.handlers;
    await cause();
    if (at) this.#crash = { at, ended };
  }

  /** Lets all happen that needs neither time nor I/O, and replaces a process that has been killed. */
  async flush(): Promise<void> {
    const { clock } = this.time;
    for (await clock.advance(0); !this.#process.isAlive; await clock.advance(0)) await this.boot();
  }

  /** Also waits for the handlers of events, where they can end without the clock. */
  async settle(): Promise<void> {
    do await this.flush();
    while (!this.time.hasOwnTimers && (await this.handlers.waitForEvents()));
  }

  /** Waits for every handler. */
  async idle(): Promise<void> {
    do await this.flush();
    while (await this.handlers.waitForAll());
  }

  async stop(): Promise<void> {
    this.#crash = undefined;
    await this.flush();
    const { clock } = this.time;
    let hasStopped = false;
    const stopped = this.runtime.stop().finally(() => (hasStopped = true));
    await clock.advance(0);
    while (!hasStopped) await clock.next();
    await stopped;
  }

  #record(report: RuntimeReport): void {
    // The local endpoint has no connection to tell of.
    if (report.type === 'endpoint.state' && report.endpoint === LOCAL) return;
    this.events.push(report);
    this.handlers.note(report);
  }

  /** Some rows complete with no turn, as when a message closes a question. Those do not count. */
  #commitOrCrash(calls: readonly Call[], commit: () => Answer[]): Answer[] {
    const crash = this.#crash;
    if (!crash || crash.ended === this.handlers.ended || !calls.some(completesTurn))
      return commit();
    if (crash.at === 'afterCommit') commit();
    this.#crash = undefined;
    this.kill();
    return [];
  }
}
