import { slack } from 'hawser/adapters/slack';
import { describe, expect, it } from 'vitest';
import { WebSocket } from 'ws';
import { startChatBot } from '../support/chat-bot.ts';
import { proxyPage } from '../support/fake-api.ts';
import { serve } from '../support/http.ts';
import { SLACK_APP_TOKEN, SLACK_TOKEN, startSlack } from '../support/slack-server.ts';

const OPEN = /apps\.connections\.open/;

async function connected(config = {}, options = {}) {
  const server = await startSlack();
  const bot = await startChatBot(slack({ ...server.config, ...config }), {
    onMessage() {},
    ...options,
  });
  return { server, bot };
}

describe('Slack as an adapter', () => {
  it('says which token goes where when they are swapped', () => {
    expect(() => slack({ token: SLACK_APP_TOKEN, appToken: SLACK_TOKEN })).toThrow(
      /token: .*begins with xoxb-.*appToken: .*begins with xapp-/s,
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
    expect(used).toEqual(['fetch', 'fetch', 'socket']);
  });
});

describe('Socket Mode', () => {
  it('acknowledges what is stored without waiting for the handler, and nothing else', async () => {
    let release!: () => void;
    const held = new Promise<void>((resolve) => (release = resolve));
    const { server, bot } = await connected(
      {},
      { backlog: { maxEvents: 2 }, onMessage: () => held },
    );
    server.say('a');
    server.say('b');
    await expect.poll(() => server.unacknowledged.size).toBe(0);
    server.say('c');
    await expect.poll(() => bot.status().refused).toBeGreaterThan(1);
    expect(server.unacknowledged.size).toBe(1);
    release();
    await expect.poll(bot.texts).toEqual(['a', 'b', 'c']);
  });

  it('opens one replacement when warned, and serves the old link until it ends', async () => {
    const { server, bot } = await connected();
    const [old] = server.links;
    server.disconnect('warning', old);
    server.say('while dialling', {}, old);
    server.disconnect('refresh_requested', old);
    await expect.poll(() => server.openLinks().length).toBe(2);
    server.say('on the old link', {}, old);
    await expect.poll(() => server.unacknowledged.size).toBe(0);
    old!.close();
    server.say('on the new link');
    await expect.poll(bot.texts).toEqual(['while dialling', 'on the old link', 'on the new link']);
    expect(server.callsTo(OPEN)).toHaveLength(2);
    expect([...bot.reported('endpoint.gap'), ...bot.logged('other connections')]).toEqual([]);
  });

  it('reports a possible gap after a cut, and takes a new address', async () => {
    const { server, bot } = await connected();
    server.cut();
    await expect.poll(() => bot.reported('endpoint.gap').length).toBe(1);
    expect(server.callsTo(OPEN)).toHaveLength(2);
  });

  it('warns of another program on the same app', async () => {
    const { server } = await connected();
    const rival = await startChatBot(slack(server.config));
    expect(rival.logged('Stop any other program')).toHaveLength(1);
  });
});

describe('trouble at Socket Mode', () => {
  it.each([
    [{ token: 'xoxb-refused' }, 'set its Bot User OAuth Token as "token"'],
    [{ appToken: 'xapp-refused' }, 'set it as "appToken"'],
  ])('gives up on %j', async (config, advice) => {
    const { bot } = await connected(config);
    expect(bot.status()).toMatchObject({
      state: 'failed',
      error: { message: expect.stringContaining(advice) },
    });
    expect(bot.output()).not.toContain('-refused');
  });

  it('points to a baseUrl that leads to no method', async () => {
    const { config } = await startSlack();
    const bot = await startChatBot(slack({ ...config, baseUrl: `${config.baseUrl}/v1` }));
    await expect.poll(() => bot.status().error?.message).toContain('baseUrl ends with /api');
  });

  it('gives up when Socket Mode is turned off', async () => {
    const { server, bot } = await connected();
    server.disconnect('link_disabled');
    await expect.poll(() => bot.status().state).toBe('failed');
    expect(bot.status().error!.message).toContain('Turn it on under "Socket Mode"');
  });

  it('tries again when there are too many connections', async () => {
    const server = await startSlack();
    server.dismissal = 'too_many_websockets';
    const bot = await startChatBot(slack(server.config));
    expect(bot.logged('Stop the other programs')).not.toEqual([]);
    server.dismissal = undefined;
    await expect.poll(() => bot.status().state).toBe('open');
  });

  it("outlasts a proxy's error page, and waits as a 429 asks", async () => {
    const server = await startSlack();
    const page = proxyPage(403, `Bearer ${SLACK_APP_TOKEN}`);
    server.fail(OPEN, page, { status: 429, headers: { 'retry-after': '600' } });
    const bot = await startChatBot(slack(server.config));
    await expect.poll(() => bot.status().nextRetryAt).toBeGreaterThan(Date.now() + 500_000);
    expect(bot.logged('Check baseUrl, and any proxy')).toHaveLength(1);
    expect(bot.output()).not.toMatch(/<html|made-up/);
  });

  it('waits as a 503 asks', async () => {
    const server = await startSlack();
    const body = { ok: false, error: 'service_unavailable' };
    server.fail(OPEN, { status: 503, headers: { 'retry-after': '600' }, body });
    const bot = await startChatBot(slack(server.config));
    expect(bot.status().nextRetryAt).toBeGreaterThan(Date.now() + 500_000);
  });

  it('warns of a token that can hear nothing', async () => {
    const server = await startSlack();
    server.scopes.delete('channels:history');
    const bot = await startChatBot(slack(server.config));
    expect(bot.logged('Add channels:history')).toHaveLength(1);
  });

  it('acknowledges an unknown event or envelope, and names each type once', async () => {
    const { server, bot } = await connected();
    server.emit({ type: 'hologram_added' });
    server.emit({ type: 'hologram_added' });
    server.deliver('telepathy', undefined);
    await expect.poll(() => server.unacknowledged.size).toBe(0);
    expect(bot.logged("Turn them off in the app's settings")).toEqual([
      expect.stringContaining('"hologram_added"'),
      expect.stringContaining('"telepathy"'),
    ]);
    expect([bot.heard, server.links.length]).toEqual([[], 1]);
  });

  it('names each kind of message or press that it skips once, but none of its own', async () => {
    const { server, bot } = await connected();
    const { receipt } = await bot.sender.send.text({
      cfg: {},
      to: 'C1',
      text: 'a',
      idempotencyKey: 'k',
    });
    await bot.sender.delete!({ cfg: {}, to: 'C1', messageId: receipt!.primaryPlatformMessageId! });
    server.change(server.say('a link'), { attachments: [{}] });
    server.say('in a canvas', { subtype: 'document_mention' });
    server.say('again', { subtype: 'document_mention' });
    server.deliver('interactive', { type: 'block_actions', container: { type: 'view' } });
    await expect.poll(() => server.unacknowledged.size).toBe(0);
    expect(bot.logged('Skipping')).toEqual([
      expect.stringContaining('"document_mention"'),
      expect.stringContaining('in a modal'),
    ]);
  });

  it('acknowledges an event that it cannot read, with a warning, and stays connected', async () => {
    const { server, bot } = await connected();
    server.say('broken', { files: 7 });
    server.say('still here');
    await expect.poll(bot.texts).toEqual(['still here']);
    await expect.poll(() => server.unacknowledged.size).toBe(0);
    expect(bot.logged('could not be read')).toHaveLength(1);
    expect(server.links).toHaveLength(1);
  });

  it('skips a frame that is past the limits on JSON, and stays connected', async () => {
    const { server, bot } = await connected();
    server.links[0]!.send(`{"type":"events_api","x":${'['.repeat(2000)}${']'.repeat(2000)}}`);
    server.say('still here');
    await expect.poll(bot.texts).toEqual(['still here']);
    expect([bot.logged('nested more than').length, server.links.length]).toEqual([1, 1]);
  });
});

describe('what Slack delivers', () => {
  it('is heard once, and again for an edit, but not for a preview, a notice or a bot', async () => {
    const { server, bot } = await connected();
    const first = server.say('first');
    server.emit(first);
    server.emit({ ...first, type: 'app_mention' });
    server.change(first, { attachments: [{}] });
    server.say('joined', { subtype: 'channel_join' });
    server.say('beep', { user: 'UOTHER', bot_id: 'BOTHER' });
    server.edit(first, 'edited');
    server.emit({ ...first, type: 'app_mention' });
    server.say('last');
    await expect.poll(bot.texts).toEqual(['first', 'edited', 'last']);
    await expect.poll(() => server.unacknowledged.size).toBe(0);
  });

  it('can include other bots and leave out edits', async () => {
    const { server, bot } = await connected({ hearBots: true, hearEdits: false });
    server.edit(server.say('first'), 'edited');
    server.say('uploaded by the bot', { user: 'UBOT' });
    server.say('posted by the same app', { user: undefined, bot_id: 'BBOT' });
    server.say('beep', { user: undefined, bot_id: 'BOTHER', subtype: 'bot_message' });
    await expect.poll(bot.texts).toEqual(['first', 'beep']);
  });

  it('reads as it was typed', async () => {
    const { server, bot } = await connected();
    server.say(
      '<@U1> a &lt;b&gt; &amp;lt; <http://a.test|a.test> <https://b.test/?x&amp;y> <https://c.test|docs>',
    );
    await expect
      .poll(bot.texts)
      .toEqual(['<@U1> a <b> &lt; a.test https://b.test/?x&y docs (https://c.test)']);
  });

  it('has files that resolve to bytes, with the token going to Slack alone', async () => {
    const { server, bot } = await connected();
    let strayRequests = 0;
    const elsewhere = await serve((_request, response) => response.end(`${++strayRequests}`));
    const files = [
      server.addFile('a.mp3', 'audio/mpeg', Buffer.from('sound')),
      server.addFile('doc', 'application/pdf', undefined, elsewhere.url),
    ];
    const { ts } = server.say('listen', { subtype: 'file_share', files });
    await expect.poll(() => bot.heard.length).toBe(1);
    const { conversation, segments } = bot.heard[0]!;
    expect(segments.map(({ type }) => type)).toEqual(['text', 'audio', 'file']);

    const { resolveContent } = bot.runtime;
    const media = (n: number) =>
      resolveContent({ kind: 'media', conversation, media: segments[n]!.data.media });
    expect(await media(1)).toMatchObject({ value: { kind: 'base64', value: btoa('sound') } });
    expect([await media(2), strayRequests]).toMatchObject([{ code: 'external_file' }, 0]);
    expect(
      await resolveContent({ kind: 'message', message: { conversation, id: ts } }),
    ).toMatchObject({
      value: { actor: { id: 'UADA' }, segments },
    });
    server.scopes.delete('files:read');
    expect(await media(1)).toMatchObject({
      status: 'forbidden',
      message: expect.stringContaining('files:read'),
    });
  });
});

describe('a download from Slack', () => {
  async function receivePdf() {
    const { server, bot } = await connected();
    const file = server.addFile('a.pdf', 'application/pdf', Buffer.from('%PDF'));
    server.say('', { subtype: 'file_share', files: [file] });
    await expect.poll(() => bot.heard.length).toBe(1);
    const { conversation, segments } = bot.heard[0]!;
    const media = segments[0]!.data.media;
    const redirect = (location: string) =>
      server.fail(/^GET \/files/, { status: 302, headers: { location } });
    return {
      file,
      redirect,
      download: () => bot.runtime.resolveContent({ kind: 'media', conversation, media }),
    };
  }

  it('gives the bytes of a PDF, whose other address leads to a viewer', async () => {
    const { download } = await receivePdf();
    expect(await download()).toMatchObject({ value: { kind: 'base64', value: btoa('%PDF') } });
  });

  it("follows a redirect, and takes the token only to Slack's own host", async () => {
    const { file, redirect, download } = await receivePdf();
    redirect(file.url_private_download!);
    expect(await download()).toMatchObject({ value: { value: btoa('%PDF') } });
    const elsewhere = await serve(({ headers }, response) =>
      response.end(headers.authorization ?? 'no token'),
    );
    redirect(elsewhere.url);
    expect(await download()).toMatchObject({ value: { value: btoa('no token') } });
  });

  it('takes neither a sign-in page nor endless redirects for the file', async () => {
    const { file, redirect, download } = await receivePdf();
    redirect('/page');
    expect(await download()).toMatchObject({ message: expect.stringContaining('a web page') });
    for (let n = 0; n < 6; n++) redirect(file.url_private_download!);
    expect(await download()).toMatchObject({ message: expect.stringContaining('HTTP 302') });
  });
});
