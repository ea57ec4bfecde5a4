/** The three chat fakes behind one face. Everything happens in one group or channel. */
import { discord } from 'hawser/adapters/discord';
import { slack } from 'hawser/adapters/slack';
import { telegram } from 'hawser/adapters/telegram';
import { BOT as DISCORD_BOT, CHANNEL, startDiscord } from './discord-server.ts';
import { startSlack } from './slack-server.ts';
import { BOT, faults, GROUP, PERSON, startTelegram } from './telegram-server.ts';

const labelsOf = (rows) => rows.flat().map(({ label }) => label) as string[];

async function onTelegram() {
  const server = await startTelegram();
  const say = (text: string) => server.post(text, { chat: GROUP });
  const newcomer = (name: string) => ({ id: 99, is_bot: false, first_name: name });
  const METHODS = { post: 'sendMessage', upload: 'sendDocument', edit: 'editMessageText' };
  const ACTIONS = { react: 'setMessageReaction', delete: 'deleteMessage' };
  let last;
  return {
    server,
    adapter: telegram,
    config: server.config,
    post: (text: string) => (last = say(text)),
    press: (label: string) => server.pressLabel(label),
    command: (name: string) => say(`/${name}@${BOT.username}`),
    sendPhoto: (bytes: Buffer) => server.postPhoto(bytes, { chat: GROUP }),
    join: (name: string) => server.join(newcomer(name)),
    shown: () =>
      server.shown().map(({ text, buttons, file }, n) => ({
        text,
        buttons: labelsOf(buttons),
        files: file?.bytes ? [file.bytes] : [],
        reactions: server.reactionsTo(server.sent[n]).length,
      })),
    cause: {
      edit: (text) => server.update({ edited_message: { ...last, text, edit_date: last.date } }),
      mention: (text) => say(`@${BOT.username} ${text}`),
      attachment: (text) => server.postPhoto(Buffer.from(text), { chat: GROUP }),
      reaction: () => server.react(server.sent.at(-1), '👍'),
      platform: () => server.post(undefined, { chat: GROUP, from: PERSON, pinned_message: last }),
      join: () => server.join(newcomer('Bo')),
      leave: () => server.leave(newcomer('Bo')),
    },
    /** The next such call takes effect, and is never answered. */
    withhold: (call: string) =>
      server.fail({ ...METHODS, ...ACTIONS }[call], faults.withholdAnswer),
  };
}

async function onDiscord() {
  const server = await startDiscord();
  const newcomer = (name: string) => ({ id: '800000000000000099', username: name });
  const POST = /^POST .*messages$/;
  const LINES = {
    post: POST,
    upload: POST,
    edit: /^PATCH/,
    react: /^PUT .*reactions/,
    delete: /^DELETE/,
  };
  const intents = [
    'Guilds',
    'GuildMembers',
    'GuildMessages',
    'MessageContent',
    'GuildMessageReactions',
  ];
  let last;
  return {
    server,
    adapter: discord,
    config: server.config,
    /** What it takes to hear everything. */
    fullConfig: { ...server.config, intents, events: ['CHANNEL_PINS_UPDATE'] },
    post: (text: string) => (last = server.say(text)),
    press: (label: string) => server.press(label),
    command: (name: string) => server.command(name),
    sendPhoto: (bytes: Buffer) => server.sendPhoto(bytes),
    join: (name: string) => server.join(newcomer(name)),
    shown: () =>
      server.posts().flatMap(({ id }) => {
        const { text, buttons, files, isThinking } = server.shown({ id });
        const reactions = server.reactions.filter((each) => each.startsWith(id)).length;
        const shown = { text, buttons: labelsOf(buttons), files: files.map(({ bytes }) => bytes) };
        return isThinking ? [] : { ...shown, reactions };
      }),
    cause: {
      edit: (text) => server.edit(last.id, text),
      mention: (text) => server.say(`<@${DISCORD_BOT.id}> ${text}`),
      interaction: (name) => server.command(name),
      attachment: (text) => server.sendPhoto(Buffer.from(text)),
      reaction: () => server.react(server.posts().at(-1)!.id, '👍'),
      platform: () =>
        server.dispatch('CHANNEL_PINS_UPDATE', { channel_id: CHANNEL, guild_id: last.guild_id }),
      delete: () => server.remove(last.id),
      join: () => server.join(newcomer('bo')),
      leave: () => server.leave(newcomer('bo')),
    },
    withhold: (call: string) => server.fail(LINES[call], 'hang'),
  };
}

async function onSlack() {
  const server = await startSlack();
  const POSTS = {
    post: /chat\.postMessage/,
    upload: /completeUploadExternal/,
    edit: /chat\.update/,
  };
  const ACTIONS = { react: /reactions\.add/, delete: /chat\.delete/ };
  const config = { ...server.config, settleMs: 0 };
  let last;
  return {
    server,
    adapter: slack,
    config,
    fullConfig: { ...config, events: ['pin_added'] },
    post: (text: string) => (last = server.say(text)),
    press: (label: string) => server.press(label),
    command: (name: string) => server.command(`/${name}`),
    sendPhoto: (bytes: Buffer) => server.sendPhoto(bytes),
    join: (name: string) => server.join('UNEW', 'C1', name),
    shown: () =>
      server.posts().map((message) => ({
        text: server.textOf(message) ?? '',
        buttons: labelsOf(server.buttonsOf(message)),
        files: ((message.files ?? []) as { bytes: Buffer }[]).map(({ bytes }) => bytes),
        reactions: server.reactions.filter((each) => each.startsWith(message.ts)).length,
      })),
    cause: {
      edit: (text) => server.edit(last, text),
      mention: (text) => server.say(`<@UBOT> ${text}`),
      interaction: (name) => server.command(`/${name}`),
      attachment: (text) => server.sendPhoto(Buffer.from(text)),
      reaction: () => server.react(server.posts().at(-1)!, '+1'),
      platform: () =>
        server.emit({ type: 'pin_added', user: 'UADA', channel_id: 'C1', event_ts: '1.1' }),
      delete: () => server.remove(last),
      join: () => server.join(),
      leave: () => server.leave(),
    },
    withhold: (call: string) => server.fail({ ...POSTS, ...ACTIONS }[call], 'hang'),
  };
}

export const CHATS = { telegram: onTelegram, discord: onDiscord, slack: onSlack };
export const CHAT_NAMES = Object.keys(CHATS) as (keyof typeof CHATS)[];
