/** What a handler learns of Slack's messages, presses and events without looking into `raw`. */
import { slack } from 'hawser/adapters/slack';
import { describe, expect, it } from 'vitest';
import { LOOKUP_MS } from '../../src/adapters/slack/threads.ts';
import { startChatBot } from '../support/chat-bot.ts';
import { startSlack } from '../support/slack-server.ts';

const LOOKUP = /conversations\.replies/;

/** Real time, except that a lookup runs out of time only when the test says so. */
function createLookupClock() {
  const deadlines = new Set<() => void>();
  return {
    now: () => Date.now(),
    monotonic: () => performance.now(),
    setTimeout(callback: () => void, delayMs: number) {
      if (delayMs !== LOOKUP_MS) return setTimeout(callback, delayMs);
      deadlines.add(callback);
      return callback;
    },
    clearTimeout(timer) {
      if (!deadlines.delete(timer)) clearTimeout(timer);
    },
    /** Waits until only one lookup is under way, and ends its time. */
    async expireLookup() {
      await expect.poll(() => deadlines.size).toBe(1);
      const [expire] = deadlines;
      deadlines.clear();
      expire!();
    },
  };
}

async function connected(config = {}, options = {}) {
  const server = await startSlack();
  const events = [];
  const bot = await startChatBot(slack({ ...server.config, ...config }), {
    onMessage() {},
    onEvent: (event) => void events.push(event),
    ...options,
  });
  const isAcknowledged = () => expect.poll(() => server.unacknowledged.size).toBe(0);
  return { server, bot, events, isAcknowledged };
}

describe('a message on Slack', () => {
  it('has its command, and says whether it is for the bot and from one', async () => {
    const { server, bot } = await connected({ hearBots: true });
    const cases = [
      ['<@UBOT> /buy tea &amp; cake', { name: 'buy', args: 'tea & cake' }, true],
      ['<@UBOT|shopbot>: /buy', { name: 'buy', args: '' }, true],
      [' /buy@shopbot tea', { name: 'buy', args: 'tea' }, false],
      ['/buy@otherbot tea', undefined, false],
      ['<@UBOTTLE> /buy', undefined, false],
      ['ask <@UBOT> /buy', undefined, true],
      ['&lt;@UBOT&gt; /buy', undefined, false],
    ] as const;
    for (const [text] of cases) server.say(text);
    server.say('beep', { bot_id: 'BOTHER' });
    await expect.poll(() => bot.heard.length).toBe(cases.length + 1);
    expect(bot.heard.map((each) => [each.command, each.mentionsMe, each.author!.isBot])).toEqual([
      ...cases.map(([, command, mentionsMe]) => [command, mentionsMe, false]),
      [undefined, false, true],
    ]);
  });

  it('is for the bot in a thread that the bot began, and in no other', async () => {
    const { server, bot } = await connected();
    server.say('ours', { thread_ts: server.say('Hello', { user: 'UBOT' }).ts });
    server.say('theirs', { thread_ts: server.say('root').ts });
    await expect
      .poll(() => Object.fromEntries(bot.heard.map(({ text, mentionsMe }) => [text, mentionsMe])))
      .toEqual({ ours: true, root: false, theirs: false });
  });

  it('has the text of what is forwarded or attached, and files that can be downloaded', async () => {
    const got: string[] = [];
    const { server, bot } = await connected(
      {},
      {
        async onMessage({ attachments }, turn) {
          for (const file of attachments)
            got.push(`${file.kind} ${file.name} ${await turn.download(file)}`);
        },
      },
    );
    const files = [server.addFile('a.pdf', 'application/pdf', Buffer.from('%PDF'))];
    const blocks = [{ type: 'section', text: { type: 'mrkdwn', text: 'Disk &gt; 90%' } }];
    server.say('', {
      attachments: [
        { is_share: true, author_id: 'UBEN', text: 'a &amp; b', files },
        { title: 'Build', fields: [{ title: 'State', value: 'red' }], fallback: 'unused' },
        { blocks, fallback: '[no preview available]' },
      ],
    });
    server.sendPhoto(Buffer.from('pixels'));
    await expect.poll(() => got).toEqual(['file a.pdf %PDF', 'image photo.png pixels']);
    expect(bot.heard[0]!.segments).toMatchObject([
      { type: 'forward', data: { text: 'a & b', entries: [{ actor: { id: 'UBEN' } }] } },
      { type: 'file' },
      { type: 'embed', data: { text: 'Build\nState: red' } },
      { type: 'embed', data: { text: 'Disk > 90%' } },
    ]);
  });
});

it("a menu's choice is the text of its press, and a link button starts no turn", async () => {
  const blocks = [{ type: 'actions', elements: [{ type: 'static_select', action_id: 'size' }] }];
  const buttons = [[{ label: 'Track', url: 'https://example.org/track' }]];
  const { server, bot, isAcknowledged } = await connected(
    {},
    {
      presses: 'turn',
      onMessage: ({ kind }, turn) =>
        kind === 'message' && turn.reply({ text: 'Size?', buttons, channelData: { blocks } }),
    },
  );
  server.say('go');
  await expect.poll(server.texts).toEqual(['Size?']);
  server.press('Track');
  const choices = [
    { selected_option: { value: 'large' } },
    { selected_options: [{ value: 'a' }, { value: 'b' }] },
    { selected_user: 'UBEN' },
    { selected_date: null },
  ];
  for (const choice of choices) server.choose(server.posts()[0]!, 'size', choice);
  await expect.poll(bot.texts).toEqual(['go', 'large', 'a\nb', 'UBEN', '']);
  await isAcknowledged();
  expect(bot.logged('Skipping')).toEqual([]);
});

describe('a reaction on Slack', () => {
  it("is heard once each time, as react takes it, unless it is the bot's own", async () => {
    const emoji: string[] = [];
    const { server } = await connected(
      {},
      {
        onMessage: (_message, turn) => turn.reply('Rate me'),
        onEvent(event, turn) {
          emoji.push(`${event.added ? '+' : '-'}${event.emoji}`);
          turn.react(event.emoji, event.target);
        },
      },
    );
    server.say('go');
    await expect.poll(server.texts).toEqual(['Rate me']);
    const [post] = server.posts();
    server.react(post!, 'heart');
    server.deliver(...server.delivered.at(-1)!);
    server.react(post!, 'heart', { added: false });
    const names = ['heart', '+1::skin-tone-4', 'partyparrot'];
    for (const name of names) server.react(post!, name);
    await expect.poll(() => server.reactions).toEqual(names.map((name) => `${post!.ts} ${name}`));
    server.react(post!, 'tada');
    await expect.poll(() => emoji).toEqual(['+❤️', '-❤️', '+❤️', '+👍🏽', '+:partyparrot:', '+🎉']);
    expect(server.callsTo(LOOKUP)).toEqual([]);
  });

  it('reaches the thread of a message that was not seen, in order, after one lookup', async () => {
    const server = await startSlack();
    const root = server.say('root');
    const reply = server.say('reply', { thread_ts: root.ts });
    const seen: unknown[] = [];
    await startChatBot(slack(server.config), {
      clock: createLookupClock(),
      onEvent: ({ added, conversation }) => void seen.push([added, conversation.threadId]),
    });
    server.react(reply, 'eyes');
    server.react(reply, 'eyes', { added: false });
    await expect.poll(() => seen.length).toBe(2);
    server.react(root, 'eyes');
    await expect
      .poll(() => seen)
      .toEqual([
        [true, root.ts],
        [false, root.ts],
        [true, undefined],
      ]);
    expect(server.callsTo(LOOKUP)).toHaveLength(2);
  });

  it('goes to the channel, once, if Slack does not tell its thread in time', async () => {
    const server = await startSlack();
    const reply = server.say('reply', { thread_ts: server.say('root').ts });
    const seen: unknown[] = [];
    const clock = createLookupClock();
    const bot = await startChatBot(slack(server.config), {
      clock,
      onEvent: ({ emoji, conversation }) => void seen.push([emoji, conversation.threadId]),
    });
    server.fail(LOOKUP, 'stall');
    server.react(reply, 'eyes');
    await expect.poll(() => server.callsTo(LOOKUP)).toHaveLength(1);
    await clock.expireLookup();
    await expect.poll(() => seen.length).toBe(1);
    server.deliver(...server.delivered.at(-1)!);
    server.react(reply, 'tada');
    await expect
      .poll(() => seen)
      .toEqual([
        ['👀', undefined],
        ['🎉', reply.thread_ts],
      ]);
    expect(bot.logged('could not be looked up')).toHaveLength(1);
  });
});

describe('onEvent on Slack', () => {
  it('hears each join and leave once, and knows its own', async () => {
    const { server, events } = await connected();
    server.join('UBOT');
    server.join('UNEW');
    server.leave('UNEW');
    const left = { channel: 'C1', event_ts: '5.000001' };
    server.emit({ type: 'member_left_channel', user: 'UBOT', ...left });
    server.emit({ type: 'channel_left', ...left, event_ts: '5.000002' });
    server.join('ULAST');
    await expect
      .poll(() => events.map(({ kind, member, isMe }) => `${kind} ${member.id} ${isMe}`))
      .toEqual([
        'join UBOT true',
        'join UNEW false',
        'leave UNEW false',
        'leave UBOT true',
        'join ULAST false',
      ]);
  });

  it('names a member if it has the scope, and keeps the order if Slack is slow to tell', async () => {
    const clock = createLookupClock();
    const { server, bot, events } = await connected({}, { clock });
    server.fail(/users\.info/, 'stall');
    server.join('USLOW');
    await expect.poll(() => server.callsTo(/users\.info/)).toHaveLength(1);
    server.join('UNEW', 'C1', 'Cy');
    await expect.poll(() => server.callsTo(/users\.info/)).toHaveLength(2);
    await clock.expireLookup();
    const members = () => events.map(({ member }) => [member.id, member.displayName]);
    await expect.poll(members).toEqual([
      ['USLOW', undefined],
      ['UNEW', 'Cy'],
    ]);
    expect(bot.logged('could not be looked up')).toHaveLength(1);

    server.scopes.delete('users:read');
    await startChatBot(slack(server.config), { onEvent: (event) => void events.push(event) });
    server.join('ULAST');
    await expect.poll(() => members().at(-1)).toEqual(['ULAST', undefined]);
    expect(server.callsTo(/users\.info/)).toHaveLength(2);
  });

  it("hears a deletion in its message's conversation, also where a thread outlasts it", async () => {
    const { server, events } = await connected({ replyInThread: true });
    const root = server.say('root');
    const reply = server.say('reply', { thread_ts: root.ts });
    server.change(root, { subtype: 'tombstone', user: 'USLACKBOT', text: 'Deleted.' });
    const ours = server.say('ours', { user: 'UBOT', bot_id: 'BBOT', thread_ts: root.ts });
    server.remove(ours);
    server.remove(reply);
    await expect
      .poll(() =>
        events.map(({ kind, target, conversation }) => [kind, target.id, conversation.threadId]),
      )
      .toEqual([
        ['delete', root.ts, root.ts],
        ['delete', ours.ts, root.ts],
        ['delete', reply.ts, root.ts],
      ]);
  });

  it('hears what "events" names, once, in a conversation that fits, with no credential', async () => {
    const names = ['channel_topic', 'view_submission', 'message_action', 'emoji_changed'];
    const { server, bot, events, isAcknowledged } = await connected({
      events: [...names, 'assistant_thread_started', 'block_actions'],
    });
    const view = { id: 'V1', state: { values: { token: { a: { value: 'typed' } } } } };
    const thread = { channel_id: 'D1', thread_ts: '1.1', action_token: 'action' };
    server.say('set the topic', { subtype: 'channel_topic' });
    server.interact('view_submission', { view, response_urls: [{ response_url: 'a-secret' }] });
    server.interact('block_actions', { view, container: { type: 'view' }, actions: [{}] });
    server.interact('message_action', {
      channel: { id: 'C2' },
      message: { ts: '2.2', thread_ts: '2.1' },
    });
    server.emit({ type: 'emoji_changed' });
    server.emit({ type: 'assistant_thread_started', assistant_thread: thread });
    server.interact('shortcut');
    for (const again of server.delivered.slice()) server.deliver(...again);
    await isAcknowledged();
    await expect.poll(() => bot.reported('ingress.completed').length).toBe(6);
    const places = events.map(({ name, conversation: { id, threadId } }) => [name, id, threadId]);
    expect(places.sort(([a], [b]) => a.localeCompare(b))).toEqual([
      ['assistant_thread_started', 'D1', '1.1'],
      ['block_actions', 'UADA', undefined],
      ['channel_topic', 'C1', undefined],
      ['emoji_changed', 'event/emoji_changed', undefined],
      ['message_action', 'C2', '2.1'],
      ['view_submission', 'UADA', undefined],
    ]);
    expect(events.find(({ name }) => name === 'view_submission')!.raw.view).toEqual(view);
    expect(JSON.stringify(events)).not.toContain('-secret');
    expect(events.map(({ raw }) => raw.assistant_thread)).toContainEqual(thread);
    expect(bot.logged('Skipping')).toEqual([expect.stringContaining('"shortcut"')]);
  });

  it('is not needed: events are then acknowledged, counted and named once', async () => {
    const { server, bot, isAcknowledged } = await connected({}, { onEvent: undefined });
    const message = server.say('beep', { bot_id: 'BOTHER' });
    server.react(message, 'eyes');
    server.react(message, 'tada');
    await isAcknowledged();
    expect(bot.logged('Skipping')).toEqual([
      expect.stringContaining('set hearBots'),
      expect.stringContaining('reaction events'),
    ]);
    expect([bot.heard, bot.reported('ingress.skipped').length]).toEqual([[], 3]);
  });
});
