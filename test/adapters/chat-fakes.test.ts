/** The fakes are held to the platforms' own clients, so that they are not just our reading. */
import { REST } from '@discordjs/rest';
import { WebSocketManager, WebSocketShardEvents } from '@discordjs/ws';
import { SocketModeClient } from '@slack/socket-mode';
import { LogLevel, WebClient } from '@slack/web-api';
import { Routes } from 'discord-api-types/v10';
import { expect, it, onTestFinished } from 'vitest';
import { CHANNEL, startDiscord } from '../support/discord-server.ts';
import { startSlack } from '../support/slack-server.ts';

it('lets discord.js converse, resume, upload and bear a rate limit on the fake Discord', async () => {
  const server = await startDiscord({ heartbeatMs: 1000 });
  const { token, baseUrl } = server.config;
  const rest = new REST({ api: baseUrl }).setToken(token);
  const gateway = new WebSocketManager({ token, rest, intents: 1 | (1 << 9) | (1 << 15) });
  let beats = 0;
  gateway.on(WebSocketShardEvents.HeartbeatComplete, () => beats++);
  gateway.on(WebSocketShardEvents.Dispatch, async ({ t, d }) => {
    if (t !== 'MESSAGE_CREATE' || d.author.bot) return;
    await rest.post(Routes.channelMessages(d.channel_id), {
      body: { content: `re: ${d.content}` },
    });
  });
  await gateway.connect();
  onTestFinished(() => gateway.destroy());

  server.rate.limit = 1;
  server.say('one');
  await expect.poll(() => beats).toBeGreaterThan(0);
  server.cut();
  server.say('two');
  await expect.poll(server.texts).toEqual(['re: one', 're: two']);
  expect(server.sent(2)).toHaveLength(1);
  expect(server.sent(6)[0]).toMatchObject({ path: '/resume' });

  const files = [{ name: 'a.txt', data: 'bytes' }];
  const sent = await rest.post(Routes.channelMessages(CHANNEL), { body: { content: 'a' }, files });
  const { id } = sent as { id: string };
  await rest.patch(Routes.channelMessage(CHANNEL, id), { body: { content: 'b' } });
  await rest.put(Routes.channelMessageOwnReaction(CHANNEL, id, '👍'));
  expect(server.posts()[2]).toMatchObject({
    content: 'b',
    attachments: [{ filename: 'a.txt', size: 5 }],
  });
  expect(server.reactions).toEqual([`${id} 👍`]);
  const embeds = Array.from({ length: 11 }, () => ({ title: 'a' }));
  await expect(
    rest.post(Routes.channelMessages(CHANNEL), { body: { embeds } }),
  ).rejects.toMatchObject({ code: 50035 });
  await rest.delete(Routes.channelMessage(CHANNEL, id));
  await expect(rest.get(Routes.channelMessage(CHANNEL, id))).rejects.toMatchObject({ code: 10008 });
});

it('lets discord.js register and answer a command, and hear people, on the fake Discord', async () => {
  const server = await startDiscord();
  const { token, baseUrl } = server.config;
  const rest = new REST({ api: baseUrl }).setToken(token);
  const gateway = new WebSocketManager({ token, rest, intents: 1 | 2 | (1 << 9) | (1 << 10) });
  const heard: { t: string; d }[] = [];
  gateway.on(WebSocketShardEvents.Dispatch, (event) => void heard.push(event));
  await gateway.connect();
  onTestFinished(() => gateway.destroy());

  const { id: application } = (await rest.get(Routes.currentApplication())) as { id: string };
  const commands = Routes.applicationCommands(application);
  await rest.put(commands, { body: [{ name: 'start', description: 'Menu' }] });
  expect(await rest.get(commands)).toMatchObject([{ name: 'start', type: 1 }]);

  server.command('start');
  await expect.poll(() => heard.at(-1)?.t).toBe('INTERACTION_CREATE');
  const interaction = heard.at(-1)!.d;
  const callback = Routes.interactionCallback(interaction.id, interaction.token);
  const original = Routes.webhookMessage(application, interaction.token, '@original');
  const defer = () => rest.post(callback, { body: { type: 5 }, auth: false });
  const files = [{ name: 'a.txt', data: 'bytes' }];
  const answer = (body: object) => rest.patch(original, { body, files, auth: false });
  await expect(answer({})).rejects.toMatchObject({ code: 10015 });
  await defer();
  await expect(defer()).rejects.toMatchObject({ code: 40060 });
  await answer({ content: 'a' });
  expect(await answer({})).toMatchObject({ content: 'a', attachments: { length: 2 } });
  expect(await answer({ attachments: [{ id: 0 }] })).toMatchObject({ attachments: { length: 1 } });
  const query = new URLSearchParams({ after: interaction.id });
  expect(await rest.get(Routes.channelMessages(CHANNEL), { query })).toMatchObject([
    { interaction_metadata: { id: interaction.id } },
  ]);

  server.react(server.posts()[0]!.id, '👍');
  server.join();
  await rest.delete(original, { auth: false });
  await expect
    .poll(() => heard.slice(-4).map(({ t }) => t))
    .toEqual(['MESSAGE_REACTION_ADD', 'GUILD_MEMBER_ADD', 'MESSAGE_CREATE', 'MESSAGE_DELETE']);
  server.expireTokens();
  await expect(answer({})).rejects.toMatchObject({ code: 50027 });
});

it("lets Slack's own clients converse, hand over, upload and read back on the fake Slack", async () => {
  const server = await startSlack();
  const { token, appToken, baseUrl } = server.config;
  const clientOptions = { slackApiUrl: `${baseUrl}/` };
  const web = new WebClient(token, { ...clientOptions, logLevel: LogLevel.ERROR });
  const socket = new SocketModeClient({ appToken, clientOptions, logLevel: LogLevel.ERROR });
  const metadata = { event_type: 'note', event_payload: { n: 1 } };
  socket.on('message', async ({ event, ack }) => {
    await ack();
    if (event.bot_id || event.subtype) return;
    await web.chat.postMessage({ channel: event.channel, text: `re: ${event.text}`, metadata });
  });
  socket.on('reaction_added', ({ ack }) => ack());
  await socket.start();
  onTestFinished(() => socket.disconnect());

  server.say('one');
  server.disconnect('refresh_requested');
  await expect.poll(() => server.openLinks().length).toBe(2);
  server.say('two');
  await expect.poll(() => server.texts().toSorted()).toEqual(['re: one', 're: two']);

  const { messages } = await web.conversations.history({
    channel: 'C1',
    include_all_metadata: true,
  });
  expect(messages![0]).toMatchObject({ metadata });
  const ts = messages![0]!.ts!;
  await web.chat.update({ channel: 'C1', ts, text: 'changed' });
  await web.reactions.add({ channel: 'C1', timestamp: ts, name: 'tada' });
  await web.filesUploadV2({ channel_id: 'C1', filename: 'a.txt', file: Buffer.from('bytes') });
  expect(server.posts().slice(1)).toMatchObject([
    { text: 'changed' },
    { files: [{ name: 'a.txt' }] },
  ]);
  const direct = await web.chat.postMessage({ channel: 'UADA', text: 'psst' });
  const change = { ts: direct.ts!, text: 'changed' };
  await expect(web.chat.update({ channel: 'UADA', ...change })).rejects.toThrow(
    'channel_not_found',
  );
  await web.chat.update({ channel: direct.channel!, ...change });
  expect(server.texts('D1')).toEqual(['changed']);
  server.scopes.delete('chat:write');
  await expect(web.chat.postMessage({ channel: 'C1', text: 'x' })).rejects.toMatchObject({
    data: { error: 'missing_scope', needed: 'chat:write' },
  });
  await expect.poll(() => server.unacknowledged.size).toBe(0);
});

it("lets Slack's own clients take commands and events, open a modal and show a status on the fake Slack", async () => {
  const server = await startSlack();
  const { token, appToken, baseUrl } = server.config;
  const clientOptions = { slackApiUrl: `${baseUrl}/` };
  const web = new WebClient(token, { ...clientOptions, logLevel: LogLevel.ERROR });
  const socket = new SocketModeClient({ appToken, clientOptions, logLevel: LogLevel.ERROR });
  const heard = Object();
  const types = ['slash_commands', 'interactive', 'reaction_added', 'member_joined_channel'];
  for (const type of types) socket.on(type, ({ body, event = body }) => (heard[type] = event));
  await socket.start();
  onTestFinished(() => socket.disconnect());

  const text = { type: 'plain_text', text: 'Track' } as const;
  const blocks = [
    { type: 'actions', elements: [{ type: 'button', text, url: 'https://example.org' }] },
  ];
  const { ts } = await web.chat.postMessage({ channel: 'C1', text: 'Ordered', blocks });
  server.command('/order two teas');
  server.press('Track');
  server.react(server.posts()[0]!, 'tada');
  server.join('UNEW');
  await expect
    .poll(() => heard)
    .toMatchObject({
      slash_commands: { command: '/order', text: 'two teas', channel_id: 'C1' },
      interactive: { type: 'block_actions', container: { message_ts: ts } },
      reaction_added: { reaction: 'tada', item: { channel: 'C1', ts } },
      member_joined_channel: { user: 'UNEW', channel: 'C1' },
    });

  const view = { type: 'modal' as const, title: text, blocks: [] };
  await web.views.open({ trigger_id: heard.slash_commands.trigger_id, view });
  await web.chat.postEphemeral({ channel: 'C1', user: 'UADA', text: 'psst' });
  await web.assistant.threads.setStatus({ channel_id: 'C1', thread_ts: ts!, status: 'is busy' });
  expect([server.views, server.ephemerals, [...server.statuses.values()]]).toMatchObject([
    [view],
    [{ text: 'psst', viewer: 'UADA' }],
    ['is busy'],
  ]);
  await web.filesUploadV2({ channel_id: 'C1', filename: 'a.txt', file: Buffer.from('a'), blocks });
  const upload = server.posts()[1]!;
  const { file } = await web.files.info({ file: Object(upload.files)[0].id });
  expect([file!.shares!.public!.C1![0]!.ts, upload.blocks]).toEqual([upload.ts, blocks]);
});
