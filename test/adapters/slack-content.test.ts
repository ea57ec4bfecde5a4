/** Markdown, files and buttons on Slack, and changes to them. */
import { slack } from 'hawser/adapters/slack';
import { describe, expect, it } from 'vitest';
import { startChatBot } from '../support/chat-bot.ts';
import { gate } from '../support/chat-platform.ts';
import { startSlack } from '../support/slack-server.ts';

const markdown = '**Pick** <!here> & @channel';
const TEXT = 'Pick <!here> & @channel';
const buttons = [
  [
    { label: 'Tea', value: 'tea' },
    { label: 'Track', url: 'https://example.org/track' },
  ],
];
const files = [{ name: 'receipt.pdf', bytes: Buffer.from('%PDF') }];

/** A bot that takes the next step at each message. `step` resolves once `sends` more have settled. */
async function scripted(steps: ((turn) => unknown)[], options = {}) {
  const server = await startSlack();
  const bot = await startChatBot(slack(server.config), {
    onMessage: (_message, turn) => steps.shift()!(turn),
    ...options,
  });
  const settled = () => bot.reported('sender.sent').length;
  async function step(sends = 1) {
    const before = settled();
    server.say('next');
    await expect.poll(settled).toBe(before + sends);
  }
  const shown = () =>
    server.posts().map((post) => ({
      text: server.textOf(post),
      isBold: JSON.stringify(post.blocks ?? []).includes('"bold":true'),
      buttons: server.buttonsOf(post),
    }));
  return { server, bot, step, shown };
}

describe.each([
  ['a post', undefined],
  ['an upload', files],
])('%s on Slack', (_what, attached) => {
  const send = (turn) => turn.reply({ markdown, buttons, files: attached }, { name: 'menu' });

  it('shows Markdown and buttons, and can be edited, reacted to and deleted by name', async () => {
    const { server, step, shown } = await scripted([
      send,
      (turn) => turn.edit('menu', { markdown: '**Done**', buttons: [[buttons[0]![1]]] }),
      (turn) => (turn.edit('menu', 'Plain'), turn.react('🎉', 'menu')),
      (turn) => turn.delete('menu'),
    ]);
    await step();
    expect(shown()).toEqual([{ text: TEXT, isBold: true, buttons }]);
    await step();
    expect(shown()).toEqual([{ text: 'Done', isBold: true, buttons: [[buttons[0]![1]]] }]);
    await step(2);
    expect(shown()).toEqual([{ text: 'Plain', isBold: false, buttons: [] }]);
    expect(server.reactions).toEqual([`${server.posts()[0]!.ts} tada`]);
    expect(server.uploads()).toEqual(attached ?? []);
    await step();
    expect([shown(), server.pings]).toEqual([[], []]);
  });

  it('keeps all but its formatting when Slack refuses that', async () => {
    const edit = (turn) => turn.edit('menu', { markdown: '**Done**' });
    const { server, bot, step, shown } = await scripted([send, edit]);
    server.refusedBlock = 'rich_text';
    await step();
    expect(shown()).toEqual([{ text: TEXT, isBold: false, buttons }]);
    await step();
    expect(shown()).toEqual([{ text: 'Done', isBold: false, buttons: [] }]);
    expect([server.uploads(), server.pings]).toEqual([attached ?? [], []]);
    expect(bot.reported('sender.plain')).toHaveLength(2);
  });

  it("keeps a quoted reply's presses in the channel's conversation through an edit", async () => {
    const threads: unknown[] = [];
    const { server, bot, step } = await scripted([], {
      presses: 'turn',
      onMessage({ kind, conversation }, turn) {
        if (kind !== 'press')
          return turn.reply(
            { text: 'Pick', buttons, files: attached },
            { quote: true, name: 'menu' },
          );
        threads.push(conversation.threadId);
        turn.edit('menu', { text: 'Again', buttons });
      },
    });
    await step();
    server.press('Tea');
    await expect.poll(() => bot.reported('sender.sent')).toHaveLength(2);
    server.press('Tea');
    await expect.poll(() => threads).toEqual([undefined, undefined]);
  });

  it('is heard to be deleted by someone else, and not by the bot', async () => {
    const targets: string[] = [];
    const { server, step } = await scripted([send, (turn) => turn.delete('menu'), send], {
      onEvent: ({ target }) => void targets.push(target.id),
    });
    for (let n = 0; n < 3; n++) await step();
    const [post] = server.posts();
    server.remove(post!);
    await expect.poll(() => targets).toEqual([post!.ts]);
  });

  it('is found again when its answer is lost, and can then be edited', async () => {
    const { server, step, shown } = await scripted([send, (turn) => turn.edit('menu', 'Done')]);
    server.fail(/postMessage|completeUpload/, 'lose');
    await step();
    await step();
    expect(shown()).toMatchObject([{ text: 'Done' }]);
  });
});

describe('on Slack', () => {
  it("a menu in a quoted reply's own blocks belongs to the channel's conversation", async () => {
    const elements = [{ type: 'users_select', action_id: 'who' }];
    const channelData = { blocks: [{ type: 'actions', elements }] };
    const { server, bot, step } = await scripted(
      [(turn) => turn.reply({ text: 'Who?', channelData }, { quote: true }), () => {}],
      { presses: 'turn' },
    );
    await step();
    server.choose(server.posts()[0]!, 'who', { selected_user: 'UBO' });
    await expect.poll(bot.texts).toEqual(['next', 'UBO']);
    expect(bot.heard[1]!.conversation.threadId).toBeUndefined();
  });

  it('the plain text of refused Markdown is no markup in a post, an edit or an ephemeral message', async () => {
    const literal = { markdown: '\\*a\\* `_b_`' };
    const { server, step } = await scripted([
      (turn) => turn.reply(literal, { name: 'note' }),
      (turn) => turn.edit('note', literal),
      (turn) => turn.reply({ ...literal, channelData: { ephemeral: 'UADA' } }),
    ]);
    server.refusedBlock = 'rich_text';
    await step();
    expect(server.posts()).toMatchObject([{ text: '*a* _b_', mrkdwn: 'false' }]);
    await step();
    await step();
    const plain = { blocks: [{ text: { type: 'plain_text', text: '*a* _b_' } }] };
    expect([...server.posts(), ...server.ephemerals]).toMatchObject([plain, plain]);
  });

  it('an edit waits until an upload has its message', async () => {
    const { server, step, shown } = await scripted([
      (turn) => (turn.reply({ files }, { name: 'file' }), turn.edit('file', 'Caption')),
    ]);
    server.fail(/files\.info/, { body: { ok: true, file: { shares: {} } } });
    await step(2);
    expect(shown()).toMatchObject([{ text: 'Caption' }]);
  });

  it('a refused upload leaves its formatted text and buttons', async () => {
    const { server, step, shown } = await scripted([
      (turn) => turn.reply({ markdown, buttons, files }),
    ]);
    server.scopes.delete('files:write');
    await step();
    expect(shown()).toEqual([{ text: TEXT, isBold: true, buttons }]);
  });

  it("an address's given type makes it a picture, and one that fails costs nothing else", async () => {
    const pictures = (name: string) => [{ url: `https://example.org/${name}`, type: 'image/png' }];
    const { server, step, shown } = await scripted([
      (turn) => turn.reply({ files: pictures('chart') }),
      (turn) => turn.reply({ markdown, files: [...files, ...pictures('unreachable')] }),
    ]);
    await step();
    await step();
    expect(server.posts()[0]!.blocks).toMatchObject([{ type: 'image' }]);
    expect([shown()[1], server.uploads()]).toMatchObject([
      { isBold: true, text: expect.stringContaining('/unreachable|') },
      files,
    ]);
  });

  it.each([undefined, 'rich_text'])(
    'a question loses only its buttons (refused block: %s)',
    async (refused) => {
      const { server, step, shown } = await scripted(
        [(turn) => turn.ask('sure', { markdown }, { choices: [{ label: 'Yes', value: 'yes' }] })],
        { onEvent() {} },
      );
      server.refusedBlock = refused;
      await step();
      server.press('Yes');
      await expect.poll(shown).toEqual([{ text: TEXT, isBold: !refused, buttons: [] }]);
    },
  );

  it('a draft is formatted as it grows', async () => {
    const rest = gate();
    async function* model() {
      yield '**Half';
      await rest.opened;
      yield '** and whole';
    }
    const { server, step, shown } = await scripted([
      (turn) => turn.stream(model(), { format: 'markdown' }),
    ]);
    await step();
    expect(server.posts()[0]!.blocks).toMatchObject([{ type: 'rich_text' }]);
    rest.open();
    await expect.poll(shown).toEqual([{ text: 'Half and whole', isBold: true, buttons: [] }]);
  });

  it.each([
    [{ label: 'a', value: 'v'.repeat(2001) }, 'values of up to 2,000'],
    [{ label: 'a', url: `https://example.org/${'u'.repeat(3000)}` }, 'up to 3,000'],
  ])('a button that Slack would refuse throws at the call', async (button, advice) => {
    const { step } = await scripted([
      (turn) => {
        expect(() => turn.reply({ text: 'a', buttons: [[button]] })).toThrow(advice);
        turn.reply('It threw');
      },
    ]);
    await step();
  });

  it('typing shows in a thread, and ends with a turn that says nothing', async () => {
    const thought = gate();
    const server = await startSlack();
    await startChatBot(slack(server.config), {
      async onMessage(_message, turn) {
        turn.typing();
        await thought.opened;
      },
    });
    const { ts } = server.say('in the channel');
    server.say('in its thread', { thread_ts: ts });
    await expect.poll(() => [...server.statuses.keys()]).toEqual([`C1 ${ts}`]);
    thought.open();
    await expect.poll(() => server.statuses.size).toBe(0);
    for (const { body } of server.callsTo(/setStatus/)) expect(String(body)).toContain(ts);
  });

  it('typing ends too if its call is still on its way when the turn ends', async () => {
    const [called, arrives] = [gate(), gate()];
    const server = await startSlack();
    async function slowFetch(url, init) {
      if (!String(init.body).includes('typing')) return fetch(url, init);
      called.open();
      await arrives.opened;
      // An abort does not call back a request that has left.
      return fetch(url, { ...init, signal: undefined });
    }
    const bot = await startChatBot(slack({ ...server.config, fetch: slowFetch }), {
      onMessage: (_message, turn) => (turn.typing(), called.opened),
    });
    server.say('in a thread', { thread_ts: '1.1' });
    await expect.poll(() => bot.reported('ingress.completed')).toHaveLength(1);
    arrives.open();
    await expect.poll(() => server.callsTo(/setStatus/)).toHaveLength(2);
    expect([...server.statuses]).toEqual([]);
  });
});
