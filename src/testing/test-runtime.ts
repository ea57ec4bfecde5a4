/// <reference lib="esnext.disposable" preserve="true" />
import { z } from 'zod';
import type { RuntimeReport } from '../actors/runtime/events.ts';
import { createRuntime, type Runtime } from '../actors/runtime/index.ts';
import type { RuntimeOptions } from '../actors/runtime/options.ts';
import type { AnyJson } from '../actors/turns/events.ts';
import type { Turn } from '../actors/turns/types.ts';
import type { Clock } from '../core/clock.ts';
import { HawserError } from '../core/errors.ts';
import { laneOf } from '../core/lanes.ts';
import { silentLogger } from '../core/logger.ts';
import type { InboundMessage, Message } from '../core/message.ts';
import { callable, nonBlank, OptionsError, parseOptions, strictOptions } from '../core/options.ts';
import type { RequestOf } from '../core/queue.ts';
import { createEngine, IN_MEMORY, type Answer, type Call } from '../stores/sqlite/engine.ts';
import { createSteppingClock } from './clock.ts';
import { Chat, CHAT_ADDRESS, type TestReply } from './test-runtime-chat.ts';
import { startProcess, type FakeProcess } from './test-runtime-process.ts';

/** The options of `createRuntime`, except those that the test runtime supplies. It logs nothing by default. */
export interface TestRuntimeOptions<State = AnyJson> extends Omit<
  RuntimeOptions<State>,
  'store' | 'adapters' | 'clock'
> {
  /** What the handler finds as `turn.client`. */
  client?: unknown;
}

/** How a test runtime delivers one message. */
export interface SayOptions extends Pick<InboundMessage, 'segments' | 'raw'> {
  /** A channel's id, or a whole conversation. Default `chat`. */
  conversation?: string | InboundMessage['conversation'] | undefined;
  /** An id, or a whole author. Default `user`. */
  author?: string | InboundMessage['author'] | undefined;
  /** Give one twice to deliver a duplicate. A press on a reply's button is `<reply id>:<anything>`. Default: a new id. */
  id?: string | undefined;
  /** Delivers it as a control event, such as a button press. Default false. */
  control?: boolean | undefined;
  /** Kills the process as the next turn is about to commit, or just after, and starts another. */
  crash?: 'beforeCommit' | 'afterCommit' | undefined;
}

/** A real runtime on a store in memory. Each call resolves to the texts that the bot posted or edited during it. */
export interface TestRuntime<State = AnyJson> extends AsyncDisposable {
  /** Delivers a message and waits until the handler ends or awaits a control event. Rejects with what failed the turn. */
  say(text: string, options?: SayOptions): Promise<string[]>;
  /** Delivers a message and lets its handler begin, without waiting for it to end. */
  post(text: string, options?: SayOptions): Promise<string[]>;
  /** Waits for the handlers that are running. Rejects with what one of them threw. */
  idle(): Promise<string[]>;
  /** Moves the runtime's clock on by this many milliseconds, through each retry and deadline. */
  advance(ms: number): Promise<string[]>;
  /** Kills the process, with no shutdown, and starts another on the same store. */
  crash(): Promise<string[]>;
  /** A conversation's committed state. Default `chat`. */
  state(conversation?: SayOptions['conversation']): Promise<State | undefined>;
  /** Shuts down in order, moving the clock past any handler that does not end. */
  stop(): Promise<void>;
  /** Everything that the bot has posted, oldest first. */
  readonly replies: readonly TestReply[];
  /** What `runtime.events$` has emitted, across crashes. */
  readonly events: readonly RuntimeReport[];
  readonly clock: Clock;
}

const INBOX = { ...CHAT_ADDRESS, direction: 'in' } as const;

/** Failures that the test causes itself, by a crash or by moving time, and that are not rethrown. */
const INDUCED_FAILURES = new Set(['crashed', 'delivery_stalled', 'event_too_old']);

const ownedSchema = z.never('the test runtime brings its own; leave it out').optional();
const optionsSchema = z.object({
  onMessage: callable(),
  onControl: callable().optional(),
  store: ownedSchema,
  adapters: ownedSchema,
  clock: ownedSchema,
});

const saySchema = strictOptions({
  conversation: z.custom<SayOptions['conversation']>().optional(),
  author: z.custom<SayOptions['author']>().default('user'),
  id: nonBlank.optional(),
  segments: z.custom<SayOptions['segments']>().optional(),
  raw: z.unknown().optional(),
  control: z.boolean().optional(),
  crash: z.enum(['beforeCommit', 'afterCommit']).optional(),
});

function toConversation(
  given: SayOptions['conversation'] = 'chat',
): InboundMessage['conversation'] {
  return typeof given === 'string' ? { id: given } : given;
}

function completesTurn(call: Call): boolean {
  if (call.name !== 'exchange' || call.address.direction !== 'in') return false;
  const { writes } = call.request as RequestOf<'exchange'>;
  return writes.some(({ settlement }) => settlement.kind === 'complete');
}

/**
 * Runs a handler with no server, no file and no real waiting.
 *
 * @example
 * const bot = await createTestRuntime({ onMessage });
 * assert.deepEqual(await bot.say('hello'), ['#1: hello']);
 * await bot.crash();
 * assert.deepEqual(await bot.say('again'), ['#2: again']);
 */
export async function createTestRuntime<State = AnyJson>(
  options: TestRuntimeOptions<State>,
): Promise<TestRuntime<State>> {
  parseOptions('createTestRuntime', optionsSchema, options);
  const { client, onMessage, onControl, ...settings } = options;
  const engine = createEngine(IN_MEMORY);
  const clock = createSteppingClock();
  const chat = new Chat();
  const events: RuntimeReport[] = [];
  /** The handler calls that are running, each with how many control events it is waiting for. */
  const running = new Map<object, number>();
  let process: FakeProcess;
  let runtime: Runtime;
  let crashAt: SayOptions['crash'];
  let thrown: unknown[] = [];
  let said = 0;
  const waiting: (() => void)[] = [];

  function changed(): void {
    for (const wake of waiting.splice(0)) wake();
  }

  function kill(): void {
    process.kill();
    running.clear();
    changed();
  }

  function commitOrCrash(calls: readonly Call[], commit: () => Answer[]): Answer[] {
    if (!crashAt || !calls.some(completesTurn)) return commit();
    if (crashAt === 'afterCommit') commit();
    crashAt = undefined;
    kill();
    return [];
  }

  /** A call counts as running until it ends or is signalled, and only while its process lives. */
  function tracked<Context extends { signal: AbortSignal }>(
    handler: (message: Message<AnyJson>, context: Context) => unknown,
    own: FakeProcess,
  ): typeof handler {
    return async (message, context) => {
      if (!own.isAlive) return;
      const end = (): void => {
        if (running.delete(context)) changed();
      };
      running.set(context, 0);
      context.signal.addEventListener('abort', end);
      try {
        await handler(message, context);
      } catch (error) {
        if (running.has(context)) thrown.push(error);
        throw error;
      } finally {
        end();
      }
    };
  }

  /** Only the test can end a wait for a control event, so `idle` must not wait for it. */
  function onTurn(message: Message<AnyJson>, turn: Turn<State>): unknown {
    const { nextControl } = turn;
    const countWait = (change: number): void => {
      if (running.has(turn)) running.set(turn, running.get(turn)! + change);
      changed();
    };
    turn.nextControl = (given) => {
      countWait(1);
      const answer = nextControl(given);
      const end = (): void => countWait(-1);
      answer.then(end, end);
      return answer;
    };
    return onMessage(message, turn);
  }

  /** A turn can also fail after its handler has returned, as when its state cannot be stored. */
  function recordReport(event: RuntimeReport): void {
    events.push(event);
    const hasFailed = event.type === 'ingress.retrying' || event.type === 'ingress.dead';
    if (hasFailed && !INDUCED_FAILURES.has(event.error.code))
      thrown.push(HawserError.from(event.error));
  }

  async function boot(): Promise<void> {
    const own = (process = startProcess(engine, clock, commitOrCrash));
    runtime = createRuntime<State>({
      ...settings,
      logger: settings.logger ?? silentLogger,
      onMessage: tracked(onTurn, own),
      onControl: onControl && tracked(onControl, own),
      store: own.store,
      clock: own.clock,
      adapters: [chat.adapterFor(own, client)],
    });
    runtime.events$.subscribe((event) => own.isAlive && recordReport(event));
    await runtime.start();
  }

  async function flush(): Promise<void> {
    for (await clock.advance(0); !process.isAlive; await clock.advance(0)) await boot();
  }

  async function idle(): Promise<void> {
    for (await flush(); [...running.values()].includes(0); await flush()) {
      await new Promise<void>((wake) => waiting.push(wake));
    }
    if (thrown.length > 0) throw thrown[0];
  }

  async function deliver(where: string, text: string, given: SayOptions = {}): Promise<void> {
    if (typeof text !== 'string') throw new OptionsError(`${where}: the text must be a string.`);
    const { conversation, author, id, crash, ...rest } = parseOptions(where, saySchema, given);
    await flush();
    if (runtime.status().state === 'stopped') {
      throw new HawserError(
        'not_running',
        `${where}: the test runtime was stopped.`,
        'Create another.',
      );
    }
    await chat.ingress.admit({
      ...rest,
      id: id ?? `message-${++said}`,
      conversation: toConversation(conversation),
      author: typeof author === 'string' ? { id: author } : author,
      text,
    });
    crashAt = crash ?? crashAt;
  }

  /** Runs `actions` in order, and returns the texts that the bot posted or edited meanwhile. */
  async function collect(...actions: (() => unknown)[]): Promise<string[]> {
    const before = new Map(chat.replies.map((reply) => [reply, reply.text]));
    thrown = [];
    for (const action of actions) await action();
    return chat.replies.filter((reply) => before.get(reply) !== reply.text).map(({ text }) => text);
  }

  async function stop(): Promise<void> {
    crashAt = undefined;
    await flush();
    const stopped = runtime.stop();
    await clock.advance(0);
    while (runtime.status().state !== 'stopped') await clock.next();
    await stopped;
  }

  await boot();
  return {
    replies: chat.replies,
    events,
    clock,
    say: (text, given) => collect(() => deliver('say', text, given), idle),
    post: (text, given) => collect(() => deliver('post', text, given), flush),
    idle: () => collect(idle),
    advance: (ms) => collect(() => clock.advance(ms), flush),
    crash: () => collect(kill, flush),
    async state(conversation) {
      await flush();
      const lane = laneOf(toConversation(conversation));
      const json = await process.store.queue(INBOX).laneState({ lane });
      return json === undefined ? undefined : (JSON.parse(json) as State);
    },
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
