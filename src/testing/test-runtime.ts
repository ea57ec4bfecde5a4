import { z } from 'zod';
import type { SomeHandlers } from '../actors/runtime/options.ts';
import type { DispatchedEvent } from '../actors/runtime/outside/types.ts';
import type { AnyJson } from '../actors/turns/events.ts';
import type { DispatchResult } from '../actors/turns/result.ts';
import { createSharedReader } from '../actors/turns/shared.ts';
import type { Handlers } from '../actors/turns/types.ts';
import { HawserError, PlatformMessageRejectedError } from '../core/errors.ts';
import type { EndpointRef } from '../core/message.ts';
import { callable, nonBlank, OptionsError, parseOptions, strictOptions } from '../core/options.ts';
import { Bot } from './test-runtime-bot.ts';
import { DEFAULT_CHAT } from './test-runtime-chat.ts';
import { toAddress } from './test-runtime-places.ts';
import type { PressOptions, SayOptions, TestAddress } from './test-runtime-types.ts';
import type { TestRuntime, TestRuntimeOptions } from './test-runtime-types.ts';

const ownedSchema = z.never('the test runtime brings its own; leave it out').optional();
const optionsSchema = z
  .object({
    onMessage: callable().optional(),
    onEvent: callable().optional(),
    onControl: callable().optional(),
    buttons: z.boolean().optional(),
    endpoints: z
      .array(z.string().regex(/^[^~]+~[^~]+$/, 'must be an id such as "ntfy~default"'))
      .optional(),
    store: ownedSchema,
    adapters: ownedSchema,
    clock: ownedSchema,
  })
  .refine(({ onMessage, onEvent }) => onMessage !== undefined || onEvent !== undefined, {
    path: ['onMessage'],
    message: 'must be a function, unless there is an onEvent',
  });

const crash = z.enum(['beforeCommit', 'afterCommit']).optional();
const author = z.custom<SayOptions['author']>().default('user');

const saySchema = strictOptions({
  conversation: z.custom<SayOptions['conversation']>().default('chat'),
  endpoint: nonBlank.optional(),
  author,
  id: nonBlank.optional(),
  segments: z.custom<SayOptions['segments']>().optional(),
  raw: z.unknown().optional(),
  control: z.boolean().optional(),
  crash,
});
const pressSchema = strictOptions({ reply: nonBlank.optional(), author, crash });
const dispatchSchema = strictOptions({ waitMs: z.number().positive().optional(), crash }).refine(
  (given) => given.waitMs === undefined || given.crash === undefined,
  'give waitMs or crash, since a crash ends the wait',
);

/** Runs `actions` in order, and returns the texts that the bot posted or edited meanwhile. */
async function collect(bot: Bot, ...actions: (() => unknown)[]): Promise<string[]> {
  const { replies } = bot.chats;
  const before = new Map(replies.map((reply) => [reply, reply.text]));
  bot.handlers.forgetThrown();
  for (const action of actions) await action();
  return replies.filter((reply) => before.get(reply) !== reply.text).map(({ text }) => text);
}

async function dispatchAndWait(
  bot: Bot,
  address: TestAddress,
  event: DispatchedEvent,
  waitMs: number,
): Promise<DispatchResult> {
  await bot.flush();
  bot.handlers.forgetThrown();
  const { runtime } = bot;
  let hasEnded = false;
  const result = runtime.dispatch(toAddress(address), event, { waitMs });
  void Promise.allSettled([result]).then(() => (hasEnded = true));
  await bot.time.move(waitMs, () => hasEnded || bot.handlers.hasThrown || bot.runtime !== runtime);
  if (hasEnded) return result;
  bot.handlers.rethrow();
  throw new HawserError(
    'crashed',
    'dispatch: the process crashed before the turn had ended.',
    'To wait for it again, repeat the call with its "id".',
  );
}

/**
 * Runs a bot's handlers with no server, no file and no real waiting.
 *
 * @example
 * const bot = await createTestRuntime({ onMessage });
 * assert.deepEqual(await bot.say('hello'), ['#1: hello']);
 * await bot.crash();
 * assert.deepEqual(await bot.say('again'), ['#2: again']);
 */
export async function createTestRuntime<State = AnyJson>(
  options: Omit<TestRuntimeOptions, keyof Handlers> & SomeHandlers<State>,
): Promise<TestRuntime<State>> {
  parseOptions('createTestRuntime', optionsSchema, options);
  const bot = new Bot(options);
  const flush = (): Promise<void> => bot.flush();
  const settle = (): Promise<void> => bot.settle();
  const rethrow = (): void => bot.handlers.rethrow();
  const idle = (): Promise<void> => bot.idle().then(rethrow);
  const stop = (): Promise<void> => bot.stop();
  /** For a call that starts no turn of its own, and so need not wait for one that `post` has left running. */
  const call = (action: () => unknown): Promise<string[]> =>
    collect(bot, flush, action, settle, rethrow);
  let said = 0;

  async function deliver(where: string, text: string, given: SayOptions = {}): Promise<void> {
    if (typeof text !== 'string') throw new OptionsError(`${where}: the text must be a string.`);
    const { endpoint, crash: crashAt, ...rest } = parseOptions(where, saySchema, given);
    await flush();
    if (bot.runtime.status().state === 'stopped') {
      throw new HawserError(
        'not_running',
        `${where}: the test runtime was stopped.`,
        'Create another.',
      );
    }
    const message = {
      ...rest,
      id: rest.id ?? `message-${++said}`,
      conversation:
        typeof rest.conversation === 'string' ? { id: rest.conversation } : rest.conversation,
      author: typeof rest.author === 'string' ? { id: rest.author } : rest.author,
      text,
    };
    const own: EndpointRef | undefined = Object(message.conversation).endpoint;
    await bot.withCrash(crashAt, () =>
      bot.chats.admit(where, endpoint ?? own?.id ?? DEFAULT_CHAT, message),
    );
  }

  async function press(label: string, given: PressOptions = {}): Promise<void> {
    const { reply, ...rest } = parseOptions('press', pressSchema, given);
    const { text, ...pressed } = bot.chats.toPress(label, reply);
    await deliver('press', text, { ...pressed, ...rest });
  }

  async function dispatch(
    address: TestAddress,
    event: DispatchedEvent,
    given: unknown = {},
  ): Promise<string[] | DispatchResult> {
    const { waitMs, crash: crashAt } = parseOptions('dispatch', dispatchSchema, given);
    if (waitMs !== undefined) return dispatchAndWait(bot, address, event, waitMs);
    const store = (): Promise<unknown> => bot.runtime.dispatch(toAddress(address), event);
    return collect(bot, flush, () => bot.withCrash(crashAt, store), idle);
  }

  await bot.boot();
  return {
    replies: bot.chats.replies,
    events: bot.events,
    clock: bot.time.clock,
    store: bot.store,
    query: (text, params) => bot.store.query(text, params),
    say: (text, given) => collect(bot, () => deliver('say', text, given), idle),
    post: (text, given) => collect(bot, () => deliver('post', text, given), flush),
    press: (label, given) => collect(bot, () => press(label, given), idle),
    idle: () => collect(bot, idle),
    advance: (ms) => collect(bot, () => bot.time.move(ms)),
    crash: () => collect(bot, () => bot.kill(), flush),
    dispatch: dispatch as TestRuntime<State>['dispatch'],
    send: (to, content, given) => call(() => bot.runtime.send(toAddress(to), content, given)),
    schedule: (to, name, when) => call(() => bot.runtime.schedule(toAddress(to), name, when)),
    unschedule: (to, name) => call(() => bot.runtime.unschedule(toAddress(to), name)),
    forget: (to, given) => call(() => bot.runtime.forget(toAddress(to), given)),
    state: (of = 'chat') => flush().then(() => bot.runtime.state(toAddress(of))),
    timers: (of = 'chat') => flush().then(() => bot.places.timers(of)),
    questions: (of = 'chat') => flush().then(() => bot.places.questions(of)),
    conversations: (given) => bot.runtime.conversations(given),
    shared: createSharedReader(bot.store),
    failSends: (to, error = new PlatformMessageRejectedError('The test refused this send.')) =>
      bot.chats.fail(bot.places.find('failSends', to), error),
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
