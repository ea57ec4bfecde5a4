import { once } from 'node:events';
import { discord } from 'hawser/adapters/discord';
import { createSteppingClock } from 'hawser/testing';
import { describe, expect, it } from 'vitest';
import { WebSocket } from 'ws';
import { startChatBot } from '../support/chat-bot.ts';
import {
  CHANNEL,
  DISCORD_TOKEN,
  GUILD,
  startDiscord,
  WRONG_DISCORD_TOKEN,
} from '../support/discord-server.ts';
import { proxyPage } from '../support/fake-api.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/http.ts';

const [HEARTBEAT, IDENTIFY, RESUME] = [1, 2, 6];
const silent = { onMessage() {} };

async function connected(config = {}, serverOptions = {}) {
  const server = await startDiscord(serverOptions);
  const bot = await startChatBot(discord({ ...server.config, ...config }), silent);
  return { server, bot };
}

/** A bot that has begun a session and stopped. `restart` starts its successor. */
async function stopped(server) {
  const folder = tempFolder();
  const restart = (config = {}) =>
    startChatBot(discord({ ...server.config, ...config }), { ...silent, folder });
  await (await restart()).runtime.stop();
  return restart;
}

describe('Discord as an adapter', () => {
  it('takes a token as people paste it, and names what is wrong with a config', async () => {
    const { bot } = await connected({ token: ` Bot ${DISCORD_TOKEN}\n` });
    expect(bot.status().state).toBe('open');
    expect(() => discord({ token: 'a-client-secret' })).toThrow(/Bot page.*not the client secret/);
    expect(() => discord({ token: DISCORD_TOKEN, intents: ['GuildMessage'] })).toThrow(
      'Did you mean "GuildMessages"?',
    );
  });

  it('goes through the fetch and the socket that it is given', async () => {
    const used: string[] = [];
    await connected({
      fetch: (url, init) => (used.push('fetch'), fetch(url, init)),
      WebSocket: class extends WebSocket {
        mark = used.push('socket');
      },
    });
    expect(used).toEqual(['fetch', 'socket']);
  });
});

describe("Discord's session", () => {
  it.each([
    ['a cut', (server) => server.cut()],
    ['a request to reconnect', (server) => server.tell({ op: 7, d: null })],
    ['an invalid session that can be resumed', (server) => server.tell({ op: 9, d: true })],
    ['close code 4000', (server) => server.close(4000)],
  ])('is resumed after %s, with what was missed', async (_cause, breakLink) => {
    const { server, bot } = await connected();
    server.say('before');
    breakLink(server);
    server.say('meanwhile');
    await expect.poll(bot.texts).toEqual(['before', 'meanwhile']);
    expect(server.sent(RESUME)).toMatchObject([{ path: '/resume', d: { seq: 3 } }]);
    expect(server.sent(IDENTIFY)).toHaveLength(1);
  });

  it('outlives a stop, with a replay longer than the window of frames', async () => {
    const server = await startDiscord();
    const restart = await stopped(server);
    for (let n = 0; n < 3000; n++) server.dispatch('TYPING_START', { padding: 'x'.repeat(200) });
    server.say('while stopped');
    const next = await restart();
    await expect.poll(next.texts).toEqual(['while stopped']);
    expect(server.sent(IDENTIFY)).toHaveLength(1);
  });

  it('is begun anew, with a warning of the loss, once Discord has forgotten it', async () => {
    const server = await startDiscord();
    const restart = await stopped(server);
    server.expireSessions();
    const next = await restart();
    await expect.poll(() => next.status().state).toBe('open');
    server.say('afresh');
    await expect.poll(next.texts).toEqual(['afresh']);
    expect(next.logged('what it had not yet delivered is lost')).toHaveLength(1);
    expect(server.sent(IDENTIFY)).toMatchObject([{ path: '/gateway' }, { path: '/gateway' }]);
  });

  it('is begun anew when the intents have changed', async () => {
    const server = await startDiscord();
    const restart = await stopped(server);
    await restart({ intents: ['DirectMessages'] });
    expect(server.sent(IDENTIFY)[1]!.d.intents).toBe(1 << 12);
  });

  it('is given up after three refused resumes', async () => {
    const server = await startDiscord();
    const restart = await stopped(server);
    server.closesResumesWith = 4000;
    await restart();
    await expect.poll(() => server.sent(IDENTIFY).length).toBe(2);
    expect(server.sent(RESUME)).toHaveLength(3);
  });

  it('is resumed at the general address when its own stays down', async () => {
    const server = await startDiscord();
    server.resumeUrl = (await serve((_request, response) => response.writeHead(404).end())).wsUrl;
    const restart = await stopped(server);
    server.say('meanwhile');
    const next = await restart();
    await expect.poll(next.texts).toEqual(['meanwhile']);
    expect(server.sent(RESUME)).toMatchObject([{ path: '/gateway' }]);
  });

  it('is replaced after close code 4009, but no sooner than 5 s after the last login', async () => {
    const startedAt = Date.now();
    const { server } = await connected();
    server.close(4009);
    await expect.poll(() => server.sent(IDENTIFY).length).toBe(2);
    expect(Date.now() - startedAt).toBeGreaterThanOrEqual(5000);
    expect(server.sent(RESUME)).toEqual([]);
  });

  it('is replaced after 5 s even if the wall clock was stepped back', async () => {
    const server = await startDiscord({ heartbeatMs: 2 ** 30 });
    const clock = createSteppingClock();
    let stepMs = 0;
    const bot = await startChatBot(discord(server.config), {
      clock: { ...clock, now: () => clock.now() + stepMs },
    });
    stepMs = -3_600_000;
    await clock.advance(5000);
    server.close(4009);
    await expect.poll(() => bot.status().nextRetryAt).toBeDefined();
    await clock.advance(2000);
    await expect.poll(() => server.sent(IDENTIFY).length).toBe(2);
  });

  it("is not begun on the last of the day's logins", async () => {
    const server = await startDiscord();
    server.quota.remaining = 2;
    const bot = await startChatBot(discord(server.config));
    expect(bot.status().error!.message).toMatch(/Only 2 .* waits 60 min.*Look for another program/);
    expect(bot.status().nextRetryAt).toBeGreaterThan(Date.now() + 3_500_000);
    expect(server.received).toEqual([]);
  });
});

describe('a login that Discord is slow to answer', () => {
  async function waiting(state = {}) {
    const server = Object.assign(await startDiscord(), state);
    const clock = createSteppingClock();
    server.heldLogins = [];
    const starting = startChatBot(discord(server.config), { ...silent, clock });
    await expect.poll(() => server.sent(IDENTIFY).length).toBe(1);
    await clock.advance(20_000);
    return { server, clock, bot: await starting };
  }

  it('is waited for on one connection while heartbeats are answered, with the cause shown', async () => {
    const { server, clock, bot } = await waiting();
    /** Frames keep their order, so the answer to a ping shows that all before it was read. */
    async function roundTrip() {
      const [socket] = server.sockets.clients;
      socket!.ping();
      await once(socket!, 'pong');
    }
    expect(bot.status()).toMatchObject({ healthy: false, error: { code: 'session_late' } });
    for (let beats = 0; beats < 5; beats++) {
      await roundTrip();
      await roundTrip();
      await clock.advance(41_250);
    }
    server.heldLogins![0]!();
    await expect.poll(bot.status).toMatchObject({ healthy: true, error: undefined });
    expect(server.sent(HEARTBEAT).length).toBeGreaterThanOrEqual(4);
    expect([server.sent(IDENTIFY).length, server.closeCodes]).toEqual([1, []]);
  });

  it('is given up once a heartbeat goes unanswered', async () => {
    const { clock, bot } = await waiting({ answersBeats: false });
    await clock.advance(2 * 41_250);
    expect(bot.logged('the watchdog tripped')).not.toEqual([]);
  });
});

describe("Discord's heartbeat", () => {
  it('answers a request at once, with the stored sequence', async () => {
    const { server, bot } = await connected({}, { heartbeatMs: 2 ** 30 });
    server.say('one');
    await expect.poll(bot.texts).toEqual(['one']);
    server.tell({ op: HEARTBEAT, d: null });
    await expect.poll(() => server.sent(HEARTBEAT)).toMatchObject([{ d: 3 }]);
  });

  it('resumes when a beat goes unanswered', async () => {
    const { server, bot } = await connected({}, { heartbeatMs: 200 });
    await expect.poll(() => server.sent(HEARTBEAT).length).toBeGreaterThan(1);
    server.answersBeats = false;
    await expect.poll(() => server.sent(RESUME).length).toBeGreaterThan(0);
    expect(bot.logged('the watchdog tripped')).not.toEqual([]);
    expect(server.sent(IDENTIFY)).toHaveLength(1);
  });
});

describe('trouble at the gateway', () => {
  it('gives up on a refused token, at the API and at the gateway', async () => {
    const refused = await connected({ token: WRONG_DISCORD_TOKEN });
    const revoked = await connected();
    revoked.server.close(4004);
    for (const { bot } of [refused, revoked]) {
      await expect.poll(() => bot.status().state).toBe('failed');
      expect(bot.status().error!.message).toContain('Reset the token');
    }
  });

  it('points to a baseUrl that has a version in it', async () => {
    const { config } = await startDiscord();
    const bot = await startChatBot(discord({ ...config, baseUrl: `${config.baseUrl}/v10` }));
    await expect.poll(() => bot.status().error?.message).toContain('without a version');
  });

  it('gives up on an intent that is not enabled', async () => {
    const server = await startDiscord();
    server.allowsMessageContent = false;
    const bot = await startChatBot(discord(server.config));
    expect(bot.status().state).toBe('failed');
    expect(bot.status().error!.message).toContain('Enable it under Privileged Gateway Intents');
  });

  it('says once why messages come without text', async () => {
    const { server, bot } = await connected({ intents: ['GuildMessages', 'DirectMessages'] });
    server.say('withheld');
    server.say('withheld too');
    server.say('direct', { guild_id: undefined });
    await expect.poll(bot.texts).toEqual(['direct']);
    expect(bot.heard[0]!.conversation.kind).toBe('private');
    expect(bot.logged('add MessageContent to "intents"')).toHaveLength(1);
  });

  it("outlasts a proxy's error page, even one with status 401", async () => {
    const server = await startDiscord();
    server.fail(/gateway\/bot/, proxyPage(401, `Bot ${DISCORD_TOKEN}`));
    const bot = await startChatBot(discord(server.config));
    await expect.poll(() => bot.status().state).toBe('open');
    expect(bot.logged('Check baseUrl, and any proxy')).toHaveLength(1);
    expect(bot.output()).not.toMatch(/<html|made-up/);
  });

  it('waits as a 503 asks', async () => {
    const server = await startDiscord();
    server.fail(/gateway\/bot/, {
      status: 503,
      headers: { 'retry-after': '600' },
      body: { code: 0 },
    });
    const bot = await startChatBot(discord(server.config));
    expect(bot.status().nextRetryAt).toBeGreaterThan(Date.now() + 500_000);
  });

  it('moves past an event that it cannot read, which a resume would only bring again', async () => {
    const { server, bot } = await connected();
    server.dispatch('INTERACTION_CREATE', { type: 3, token: 'press-secret-1' });
    server.dispatch('MESSAGE_CREATE', { type: 0, author: { id: '5' }, content: 'no id' });
    server.say('still here');
    await expect.poll(bot.texts).toEqual(['still here']);
    expect(bot.logged('could not be read')).toHaveLength(2);
    expect(server.closeCodes).toEqual([]);
  });

  it('names the type of an event whose message the inbox finds invalid', async () => {
    const { server, bot } = await connected();
    server.dispatch('MESSAGE_CREATE', { type: 0, author: { id: '5' }, attachments: [] });
    await expect
      .poll(() => bot.logged('could not be read'))
      .toEqual([expect.stringContaining('MESSAGE_CREATE')]);
  });

  it('skips an unknown event or opcode, and names the event once', async () => {
    const { server, bot } = await connected();
    server.dispatch('HOLOGRAM_CREATE', {});
    server.dispatch('HOLOGRAM_CREATE', null);
    server.tell({ op: 99 });
    server.say('still here');
    await expect.poll(bot.texts).toEqual(['still here']);
    expect(bot.logged('"HOLOGRAM_CREATE". Upgrade Hawser')).toHaveLength(1);
    expect(server.closeCodes).toEqual([]);
  });
});

describe('what Discord delivers', () => {
  it('is named once for each kind that starts no turn, unless it is routine or our own', async () => {
    const { server, bot } = await connected();
    server.dispatch('GUILD_CREATE', { id: GUILD, unavailable: false });
    for (const type of ['THREAD_CREATE', 'TYPING_START']) server.dispatch(type, {});
    server.dispatch('MESSAGE_REACTION_ADD', { user_id: '900000000000000001' });
    server.dispatch('ENTITLEMENT_CREATE', {});
    server.dispatch('ENTITLEMENT_CREATE', {});
    server.say('', { type: 44 });
    server.say('', { type: 999 });
    server.say('last');
    await expect.poll(bot.texts).toEqual(['last']);
    expect(bot.logged('Skipping')).toEqual([
      expect.stringContaining('"ENTITLEMENT_CREATE"'),
      expect.stringContaining('PurchaseNotification'),
      expect.stringContaining('999'),
    ]);
  });

  it('is skipped if it is past the limits on JSON, and the session goes on', async () => {
    const { server, bot } = await connected();
    server.say('deep', { nested: JSON.parse(`${'['.repeat(1100)}${']'.repeat(1100)}`) });
    server.say('last');
    await expect.poll(bot.texts).toContain('last');
    expect([bot.logged('nested more than').length, server.closeCodes]).toEqual([1, []]);
  });

  it('has attachments that download through a redirect', async () => {
    const { server, bot } = await connected();
    const file = server.attach('a.png', 'image/png', Buffer.from('pixel'));
    server.fail(/attachments/, { status: 307, headers: { location: file.url } });
    server.say('', { attachments: [file] });
    await expect.poll(() => bot.heard.length).toBe(1);
    const { conversation, segments } = bot.heard[0]!;
    expect(
      await bot.runtime.resolveContent({
        kind: 'media',
        conversation,
        media: segments[0]!.data.media,
      }),
    ).toMatchObject({ value: { value: btoa('pixel') } });
  });

  it('is heard once, and again for an edit, but not for a preview, a notice or a bot', async () => {
    const { server, bot } = await connected();
    const first = server.say('first', { member: { nick: 'Countess' } });
    server.dispatch('MESSAGE_CREATE', first);
    server.dispatch('MESSAGE_UPDATE', { ...first, embeds: [{}] });
    server.say('pinned', { type: 6 });
    server.say('beep', { author: { id: '5', username: 'other', bot: true } });
    server.edit(first.id, 'edited');
    await expect.poll(bot.texts).toEqual(['first', 'edited']);
    expect(bot.heard[0]).toMatchObject({
      id: first.id,
      conversation: { kind: 'channel', id: CHANNEL },
      author: { displayName: 'Countess' },
    });
  });

  it('starts no turn when an edited message gains a preview, or is pinned long after', async () => {
    const { server, bot } = await connected();
    const first = server.say('first');
    const update = (content: string, edited_timestamp: string) =>
      server.dispatch('MESSAGE_UPDATE', { ...first, content, edited_timestamp });
    const second = new Date().toISOString().slice(0, 19);
    update('edited', `${second}.766995+00:00`);
    update('edited', `${second}.766000+00:00`);
    update('pinned', '2020-01-01T00:00:00.000000+00:00');
    server.say('last');
    await expect.poll(bot.texts).toContain('last');
    expect(bot.texts()).toEqual(['first', 'edited', 'last']);
  });

  it('can include other bots and leave out edits', async () => {
    const { server, bot } = await connected({ hearBots: true, hearEdits: false });
    server.edit(server.say('first').id, 'edited');
    server.say('beep', { author: { id: '5', username: 'other', bot: true } });
    await expect.poll(bot.texts).toEqual(['first', 'beep']);
  });

  it('knows its own message by the author, with no memory of sending it', async () => {
    const { server, bot } = await connected({ hearBots: true });
    const id = Buffer.from(DISCORD_TOKEN.split('.')[0]!, 'base64url').toString();
    server.say('ours', { author: { id, username: 'bot', bot: true } });
    server.say('theirs');
    await expect.poll(bot.texts).toContain('theirs');
    expect(bot.texts()).toEqual(['theirs']);
  });

  it('has attachments and quotes that resolve without a signed address', async () => {
    const { server, bot } = await connected({ maxDownloadBytes: 5 });
    const quoted = server.say('look');
    const attachments = [
      server.attach('a.png', 'image/png', Buffer.from('pixel')),
      server.attach('b.zip', 'application/zip', Buffer.from('too large')),
    ];
    server.say('', { type: 19, referenced_message: quoted, attachments });
    await expect.poll(() => bot.heard.length).toBe(2);
    const { conversation, segments } = bot.heard[1]!;
    expect(segments.map(({ type }) => type)).toEqual(['reply', 'image', 'file']);
    expect(JSON.stringify(segments)).not.toContain('signed');

    const { resolveContent } = bot.runtime;
    const media = (n: number) =>
      resolveContent({ kind: 'media', conversation, media: segments[n]!.data.media });
    const message = (id: string) =>
      resolveContent({ kind: 'message', message: { conversation, id } });
    expect(await media(1)).toMatchObject({ value: { kind: 'base64', value: btoa('pixel') } });
    expect(await media(2)).toMatchObject({ code: 'file_too_large' });
    expect(await message(quoted.id)).toMatchObject({
      value: { segments: [{ data: { text: 'look' } }] },
    });
    expect(await message('404')).toMatchObject({ status: 'not_found' });
    expect(server.callsTo(/attachments/).map(({ headers }) => headers.authorization)).toEqual([
      undefined,
      undefined,
    ]);
  });
});
