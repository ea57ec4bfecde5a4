import { z } from 'zod';
import type { SomeHandlers } from '../actors/runtime/options.ts';
import type { DispatchedEvent } from '../actors/runtime/outside/types.ts';
import type { AnyJson } from '../actors/turns/events.ts';
import type { DispatchResult } from '../actors/turns/result.ts';
import { createSharedReader } from '../actors/turns/shared.ts';
import type { Handlers } from '../actors/turns/types.ts';
import { HawserError, PlatformMessageRejectedError } from '../core/errors.ts';
import { callable, OptionsError, parseOptions, strictOptions } from '../core/options.ts';
import { Bot } from './test-runtime-bot.ts';
import { crashSchema, People } from './test-runtime-people.ts';
import { loadPlatform, PLATFORM_IDS } from './test-runtime-platform.ts';
import type { TestAddress, TestRuntime, TestRuntimeOptions } from './test-runtime-types.ts';

const ownedSchema = z.never('the test runtime brings its own; leave it out').optional();
const optionsSchema = z
  .object({
    onMessage: callable().optional(),
    onEvent: callable().optional(),
    onControl: callable().optional(),
    buttons: z.boolean().optional(),
    platform: z.enum(PLATFORM_IDS).optional(),
    endpoints: z
      .array(z.string().regex(/^[^~]+~[^~]+$/, 'must be an id such as "ntfy~default"'))
      .optional(),
    store: ownedSchema,
    adapters: ownedSchema,
    clock: ownedSchema,
  })
  .refine(({ onMessage, onEvent }) => onMessage !== undefined || onEvent !== undefined, {
    path: ['onMessage'],
    message: 'must be a function, unless there is an onEvent. For a router, give its "handlers"',
  });

const dispatchSchema = strictOptions({
  waitMs: z.number().positive().optional(),
  crash: crashSchema,
}).refine(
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
  const result = runtime.dispatch(bot.places.toAddress(address), event, { waitMs });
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
  const platform = options.platform && (await loadPlatform(options.platform));
  if (options.buttons && platform && !platform.message.buttons)
    throw new OptionsError(
      `createTestRuntime: ${platform.id} has no buttons. Leave out "buttons".`,
    );
  const bot = new Bot(options, platform);
  const people = new People(bot);
  const { toAddress } = bot.places;
  const flush = (): Promise<void> => bot.flush();
  const settle = (): Promise<void> => bot.settle();
  const rethrow = (): void => bot.handlers.rethrow();
  const idle = (): Promise<void> => bot.idle().then(rethrow);
  const stop = (): Promise<void> => bot.stop();
  /** For a call that starts no turn of its own, and so need not wait for one that `post` has left running. */
  const call = (action: () => unknown): Promise<string[]> =>
    collect(bot, flush, action, settle, rethrow);
  const act = (action: () => unknown): Promise<string[]> => collect(bot, action, idle);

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
    chat: (of = 'chat') => bot.chats.screen.view(bot.places.find('chat', of)),
    say: (text, given) => act(() => people.say('say', text, given)),
    post: (text, given) => collect(bot, () => people.say('post', text, given), flush),
    press: (label, given) => act(() => people.press(label, given)),
    edit: (text, given) => act(() => people.edit(text, given)),
    delete: (given) => act(() => people.delete(given)),
    react: (emoji, given) => act(() => people.react(emoji, given)),
    join: (member, given) => act(() => people.move('join', member, given)),
    leave: (member, given) => act(() => people.move('leave', member, given)),
    platformEvent: (name, given) => act(() => people.platformEvent(name, given)),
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
