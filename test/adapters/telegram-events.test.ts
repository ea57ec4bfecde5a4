import type { ChatEvent, EventHandler, TurnMessage } from 'hawser';
import { isTelegram, telegram } from 'hawser/adapters/telegram';
import { describe, expect, it } from 'vitest';
import { deferred, fail } from '../endpoint/harness.ts';
import { freePort } from '../support/free-port.ts';
import { BOT, faults, FORUM, GROUP, PERSON, PRIVATE } from '../support/telegram-server.ts';
import { startTelegram, TOKEN } from '../support/telegram-server.ts';
import { startWatchedBot } from '../support/watched-bot.ts';

const OTHER = { id: 8, is_bot: false, first_name: 'Other' };
const RIVAL = { id: 99, is_bot: true, first_name: 'Rival' };

async function freeWebhook() {
  const port = await freePort();
  return { port, url: `http://127.0.0.1:${port}`, secret: 'shared' };
}

async function start(
  { byWebhook = false, ...given }: Record<string, unknown> = {},
  onEvent?: EventHandler,
  onMessage = (): unknown => undefined,
) {
  const server = await startTelegram();
  // After the server has its port, or it could be given the same one.
  const config = { ...given, webhook: byWebhook ? await freeWebhook() : undefined };
  const events: ChatEvent[] = [];
  const bot = await startWatchedBot(telegram({ ...server.config, ...config }), onMessage, {
    onEvent: (event, turn) => (events.push(event as ChatEvent), onEvent?.(event, turn)),
  });
  let marks = 0;
  /** The events so far, once all that was sent to `chat` has been handled. */
  async function settled(chat: object = GROUP) {
    const mark = `mark ${marks++}`;
    server.post(mark, { chat });
    await expect.poll(bot.texts).toContain(mark);
    return events.splice(0);
  }
  return { server, bot, events, settled };
}

describe('a message', () => {
  it('is a command or a mention only if it is meant for this bot', async () => {
    const { server, bot } = await start();
    const forward_origin = { type: 'hidden_user', date: 1, sender_user_name: 'Someone' };
    const named = (user: object) => ({
      entities: [{ type: 'text_mention', offset: 0, length: 4, user }],
    });
    const cases: [string, object, command: string | undefined, mentionsMe: boolean][] = [
      ['/buy two teas', {}, 'buy', false],
      ['/buy@Fake_Bot', {}, 'buy', true],
      ['/buy@other_bot', {}, undefined, false],
      ['/buy@fake_bot2', {}, undefined, false],
      ['/buy @fake_bot', { forward_origin }, undefined, false],
      ['/buy @fake_bot', { entities: [{ type: 'code', offset: 0, length: 14 }] }, undefined, false],
      ['😀 @FAKE_bot', {}, undefined, true],
      ['@not_fake_bot', {}, undefined, false],
      ['Fake', named(BOT), undefined, true],
      ['Fake', named(RIVAL), undefined, false],
      ['reply', { reply_to_message: { message_id: 1, from: BOT } }, undefined, true],
      ['reply', { reply_to_message: { message_id: 1, from: OTHER } }, undefined, false],
      ['topic', { reply_to_message: { from: BOT, forum_topic_created: {} } }, undefined, false],
      ['', { text: undefined, caption: '/scan@fake_bot', photo: [{ file_id: 'a' }] }, 'scan', true],
    ];
    for (const [text, more] of cases) server.post(text, { chat: GROUP, ...more });
    server.post('bot', { chat: GROUP, from: RIVAL });
    server.post('anonymous', { chat: GROUP, from: RIVAL, sender_chat: GROUP });
    await expect.poll(() => bot.heard.length).toBe(cases.length + 2);
    const heard = bot.heard as TurnMessage[];
    expect(
      heard.slice(0, -2).map(({ command, mentionsMe }) => [command?.name, mentionsMe]),
    ).toEqual(cases.map((each) => each.slice(2)));
    expect(heard[0].command?.args).toBe('two teas');
    expect(heard.slice(-3).map(({ author }) => author?.isBot)).toEqual([false, true, false]);
    const elsewhere = { endpoint: { id: 'slack~default', adapter: 'slack' } };
    expect([isTelegram(heard[0]), isTelegram(elsewhere)]).toEqual([true, false]);
  });

  it('that waited for the bot is read once the bot knows its name', async () => {
    const server = await startTelegram();
    server.post('/buy@fake_bot', { chat: GROUP });
    server.fail('getMe', faults.loseAnswer);
    const bot = await startWatchedBot(telegram(server.config));
    await expect.poll(() => bot.heard).toMatchObject([{ command: { name: 'buy' } }]);
  });

  it('lists its file, whose bytes a turn can download up to the limit', async () => {
    const server = await startTelegram();
    const seen: unknown[] = [];
    const onMessage = async ({ attachments: [file] }, turn) =>
      seen.push([file, await turn.download(file).then(String, ({ message }) => message)]);
    const adapter = telegram({ ...server.config, maxDownloadBytes: 10 });
    await startWatchedBot(adapter, undefined, { onMessage });
    server.postPhoto(Buffer.from('picture'));
    server.postFile({ name: 'a.csv', type: 'text/csv', bytes: Buffer.alloc(11) });
    server.post(undefined, { sticker: { file_id: 'upload-0', is_video: true } });
    await expect
      .poll(() => seen)
      .toMatchObject([
        [{ kind: 'image', name: undefined, type: 'image/jpeg', size: 7 }, 'picture'],
        [
          { kind: 'file', name: 'a.csv', type: 'text/csv', size: 11 },
          expect.stringContaining('maxDownloadBytes'),
        ],
        [{ kind: 'image', type: 'video/webm' }, 'p'],
      ]);
  });
});

describe('the menu of commands', () => {
  const commands = { start: 'Show the menu' };

  it('is left alone without the option', async () => {
    const { server, settled } = await start();
    await settled();
    expect(server.paramsOf('setMyCommands')).toEqual([]);
  });

  it('does not stop the bot when it is refused, and is registered by the next connection', async () => {
    const server = await startTelegram();
    server.fail('setMyCommands', faults.rateLimit(60));
    const bot = await startWatchedBot(telegram({ ...server.config, commands }));
    await expect
      .poll(() => bot.log.join())
      .toMatch(/"warn","The commands could not.*retry after 60/);
    await expect.poll(server.isHoldingPoll).toBe(true);
    server.fail('getUpdates', faults.proxyPage(502));
    server.post('/start');
    await expect.poll(bot.texts).toEqual(['/start']);
    await expect.poll(server.commands).toEqual([{ command: 'start', description: commands.start }]);
  });

  it.each([
    [{ '/start': 'x' }, 'no slash'],
    [{ Start: 'x' }, 'a-z'],
    [{ ['a'.repeat(33)]: 'x' }, '1 to 32'],
    [{ start: ' ' }, '1 to 256'],
    [{ start: 'x'.repeat(257) }, '1 to 256'],
    [['start'], 'names with their descriptions'],
    [Object.fromEntries(Array.from({ length: 101 }, (_, n) => [`c${n}`, 'x'])), 'at most 100'],
  ])('is refused in the config, with the rule (%#)', (given, rule) => {
    expect(() => telegram({ token: TOKEN, commands: given as never })).toThrow(rule);
  });
});

describe.each(['polling', 'webhook'])('by %s', (mode) => {
  const startByMode = () => start({ byWebhook: mode === 'webhook' });

  it('each change of a reaction is one event, however often it is delivered', async () => {
    const { server, settled } = await startByMode();
    const target = { chat: GROUP, message_id: 5 };
    const first = server.react(target, '❤')!;
    server.restartIdsAt(first.update_id);
    server.update(first);
    const events = await settled();
    await expect.poll(server.unconfirmed).toEqual([]);
    server.react(target, ['❤', '👍']);
    server.react(target, '👀');
    server.react(target, '❤');
    server.react(target, '👍', BOT);
    const new_reaction = [{ type: 'custom_emoji', custom_emoji_id: '12' }];
    const anonymous = { ...target, actor_chat: GROUP, date: 1, old_reaction: [], new_reaction };
    server.update({ message_reaction: anonymous });
    events.push(...(await settled()));
    expect(events.map(({ added, emoji }) => `${added ? '+' : '-'}${emoji}`).join(' ')).toBe(
      '+❤️ +👍 -❤️ -👍 +👀 -👀 +❤️ +custom:12',
    );
    expect(events[0]).toMatchObject({
      kind: 'reaction',
      conversation: { kind: 'group', id: '-55' },
      target: { id: '5' },
      author: { id: '7' },
      raw: first,
    });
    expect(events.at(-1)!.author?.id).toBe('-55');
  });

  it('an event is confirmed only once it is stored', async () => {
    const { server, bot, events } = await startByMode();
    bot.appends.before = fail;
    server.post(undefined, { chat: GROUP, new_chat_members: [PERSON, OTHER] });
    await expect.poll(() => bot.status().refused).toBeGreaterThan(0);
    expect(server.unconfirmed()).toHaveLength(1);
    bot.appends.before = undefined;
    await expect.poll(() => events.map(({ member }) => member.id)).toEqual(['7', '8']);
  });
});

describe('members', () => {
  const summary = (events: ChatEvent[]) =>
    events.map(({ kind, member, isMe, name }) => `${kind} ${isMe ? 'me' : (member?.id ?? name)}`);
  const change = (user: object, before: object, after: object, more = {}) => ({
    chat: GROUP,
    from: PERSON,
    date: 100,
    old_chat_member: { user, ...before },
    new_chat_member: { user, ...after },
    ...more,
  });

  it('join and leave once each, in however many ways Telegram tells of it', async () => {
    const { server, settled } = await start();
    server.join(BOT);
    server.join();
    server.leave();
    server.join();
    server.join(RIVAL, { isQuiet: true });
    server.leave(BOT);
    const events = await settled();
    expect(summary(events).join()).toBe('join me,join 7,leave 7,join 7,join 99,leave me');
    expect(events[4].member).toEqual({ id: '99', displayName: 'Rival', isBot: true });

    const joined = change(OTHER, { status: 'left' }, { status: 'member' }, { chat: FORUM });
    const notice = { chat: FORUM, new_chat_members: [OTHER] };
    server.post(undefined, { ...notice, date: 99, is_topic_message: true, message_thread_id: 3 });
    server.update({ chat_member: joined });
    server.update({ chat_member: { ...joined, date: 200 } });
    server.post(undefined, { ...notice, date: 300 });
    expect((await settled(FORUM)).map(({ timestamp }) => timestamp)).toEqual([99e3, 200e3, 300e3]);
  });

  it('are told apart from changes of rights, and include a person who blocks the bot', async () => {
    const { server, settled } = await start();
    const muted = (is_member: boolean) => ({ status: 'restricted', is_member });
    server.update({
      my_chat_member: change(BOT, { status: 'member' }, { status: 'administrator' }),
    });
    server.update({ chat_member: change(OTHER, { status: 'member' }, muted(true)) });
    server.update({ chat_member: change(OTHER, muted(true), muted(false)) });
    server.update({ chat_member: change(OTHER, muted(false), { status: 'kicked' }) });
    expect(summary(await settled()).join()).toBe(
      'platform my_chat_member,platform chat_member,leave 8,platform chat_member',
    );
    const blocked = change(BOT, { status: 'member' }, { status: 'kicked' }, { chat: PRIVATE });
    server.update({ my_chat_member: blocked });
    expect(summary(await settled(PRIVATE))).toEqual(['leave me']);
  });
});

describe('platform events', () => {
  it('are named by what a message holds, and heard once', async () => {
    const { server, settled } = await start({ hearBots: false });
    const post = (more: object) => server.post(undefined, { chat: GROUP, ...more });
    server.update({ message: post({ later_flag: true, pinned_message: { message_id: 1 } }) });
    server.update({ edited_message: { ...post({ checklist: {} }), edit_date: 5 } });
    post({ from: RIVAL, story: {} });
    post({ from: BOT, refunded_payment: {} });
    post({ migrate_to_chat_id: -1055 });
    expect((await settled()).map(({ name }) => name).join()).toBe(
      'pinned_message,checklist,edited_message,refunded_payment,migrate_to_chat_id',
    );
  });

  it('with no id of their own differ by their content when update ids restart', async () => {
    const { server, events } = await start({ byWebhook: true, updates: ['poll_answer'] });
    const vote = (option: number) => ({ poll_id: '3', user: PERSON, option_ids: [option] });
    for (const option of [0, 0, 1]) {
      server.restartIdsAt(1);
      server.update({ poll_answer: vote(option) });
    }
    server.update({ poll_answer: vote(0) });
    await expect.poll(() => events.map(({ raw }) => raw.update_id)).toEqual([1, 1, 2]);
    expect(events.map(({ raw }) => raw.poll_answer.option_ids[0])).toEqual([0, 1, 0]);
  });

  it('with a deadline or no chat pass a busy chat, and their replies arrive or fail aloud', async () => {
    const query = { id: '11', from: PERSON };
    const business = { business_connection_id: 'b', chat: PRIVATE, message_id: 1, date: 1 };
    const cases = {
      pre_checkout_query: [query, '7 event.pre_checkout_query.11'],
      shipping_query: [query, '7 event.shipping_query.11'],
      inline_query: [query, '7 event.inline_query.11'],
      callback_query: [
        { ...query, inline_message_id: 'i', data: 'x' },
        '7 event.callback_query.11',
      ],
      chat_join_request: [{ chat: FORUM, user_chat_id: 7 }, '7 event.chat_join_request.-1009'],
      chosen_inline_result: [{ from: PERSON }, '7 event.chosen_inline_result'],
      purchased_paid_media: [{ from: PERSON }, '7 event.purchased_paid_media'],
      subscription: [{ user: PERSON }, '7 event.subscription'],
      managed_bot: [{ user: PERSON }, '7 event.managed_bot'],
      business_connection: [{ user: PERSON }, '7 event.business_connection'],
      stopped_message_generation: [{ chat: PRIVATE }, '7 event.stopped_message_generation'],
      message_reaction_count: [{ chat: GROUP }, '-55'],
      chat_boost: [{ chat: GROUP }, '-55'],
      removed_chat_boost: [{ chat: GROUP }, '-55'],
      poll: [{ id: '3' }, 'poll.3'],
      poll_answer: [{ poll_id: '3', user: PERSON }, 'poll.3'],
      business_message: [{ ...business, text: 'a' }, 'business.b.7'],
      edited_business_message: [{ ...business, text: 'b', edit_date: 2 }, 'business.b.7'],
      guest_message: [{ guest_query_id: 'g', chat: GROUP, message_id: 1, date: 1 }, 'guest.g'],
    } as const;
    const busy = deferred();
    const updates = ['message', 'deleted_business_messages', ...Object.keys(cases)];
    const { server, bot, events } = await start(
      { updates },
      (event, turn) => event.kind === 'platform' && turn.reply(event.name),
      () => busy.promise,
    );
    server.post('slow');
    for (const [kind, [body]] of Object.entries(cases)) server.update({ [kind]: body });
    server.update({ deleted_business_messages: { ...business, message_ids: [1, 2] } });
    const ofKind = (wanted: string) => events.filter(({ kind }) => kind === wanted);
    await expect
      .poll(() => [server.sent.length, ofKind('undelivered').length, ofKind('delete').length])
      .toEqual([14, 5, 2]);
    busy.resolve();

    const placeOf = ({ conversation: { id, threadId = '' } }) => `${id} ${threadId}`.trim();
    expect(new Map(ofKind('platform').map((event) => [event.name, placeOf(event)]))).toEqual(
      new Map(Object.entries(cases).map(([kind, [, place]]) => [kind, place])),
    );
    expect(ofKind('delete').map((event) => `${placeOf(event)} ${event.target.id}`)).toEqual([
      'business.b.7 1',
      'business.b.7 2',
    ]);
    expect(server.paramsOf('sendMessage')).toContainEqual({ chat_id: '7', text: 'inline_query' });
    expect(bot.reports('sender.failed')[0].error.message).toContain('turn.sendTo');
  });
});

it.each([
  [true, ['game', 'own', 'question']],
  [false, ['question']],
])('with answerPresses %s, presses on %j are answered', async (answerPresses, answered) => {
  const { server } = await start({ answerPresses });
  const common = { from: PERSON, message: { message_id: 1, date: 1, chat: PRIVATE } };
  server.update({ callback_query: { ...common, id: 'game', game_short_name: 'chess' } });
  server.update({ callback_query: { ...common, id: 'own', data: 'tea' } });
  await expect.poll(server.unconfirmed).toEqual([]);
  server.update({ callback_query: { ...common, id: 'question', data: 'hawser:1' } });
  const ids = () => server.paramsOf('answerCallbackQuery').map((each) => each.callback_query_id);
  await expect.poll(() => new Set(ids())).toEqual(new Set(answered));
});
