import type { createInteractions, Fields } from './discord-interactions.ts';

export const BOT = { id: '900000000000000001', username: 'bot', bot: true };
export const PERSON = { id: '800000000000000001', username: 'ada', global_name: 'Ada' };
export const GUILD = '700000000000000001';
export const CHANNEL = '600000000000000001';
export const DIRECT_CHANNEL = '600000000000000099';

interface Server {
  state: { systemChannel: string | null };
  messages: Map<string, Fields>;
  posts: (channel?: string) => Fields[];
  create: (fields: Fields) => Fields;
  attach: (filename: string, type: string, bytes: Buffer) => Fields;
  dispatch: (t: string, d: unknown) => void;
  interactions: ReturnType<typeof createInteractions>;
}

/** What people do on the fake Discord, besides writing. */
export function createPerson(server: Server) {
  const { state, messages, posts, create, attach, dispatch, interactions } = server;

  /** Any interaction, by Ada unless `user` is given. */
  function interact({ channel_id = CHANNEL, user = PERSON, ...fields }: Fields) {
    const isDirect = channel_id === DIRECT_CHANNEL;
    const interaction = interactions.open({
      channel_id,
      channel: { id: channel_id, type: isDirect ? 1 : 0 },
      ...(isDirect ? { user } : { guild_id: GUILD, member: { user } }),
      ...fields,
    });
    dispatch('INTERACTION_CREATE', interaction);
    return interaction;
  }

  return {
    interact,
    /** Runs a slash command. `args` is the text of its first option, or else all its options. */
    command(name: string, args: string | Fields[] = '', channel_id = CHANNEL) {
      const known = interactions.commands.find((command) => command.name === name);
      const option = { type: 3, name: known?.options?.[0]?.name ?? 'text', value: args };
      const options = Array.isArray(args) ? args : args ? [option] : undefined;
      return interact({ type: 2, channel_id, data: { id: known?.id, type: 1, name, options } });
    },
    /** Presses a button of `shown`, or else of the bot's latest message that has any. */
    press(
      label: string,
      channel?: string,
      { shown, by = PERSON.id }: { shown?: Fields; by?: string } = {},
    ) {
      const message =
        shown ?? posts(channel).findLast(({ components }) => Object(components).length > 0)!;
      const buttons = message.components.flatMap((row) => row.components);
      const { custom_id } = buttons.find((each) => each.label === label);
      if (!custom_id) throw new Error(`"${label}" is a link, and Discord reports no press of one.`);
      interact({
        type: 3,
        channel_id: message.channel_id,
        user: { ...PERSON, id: by },
        message,
        data: { component_type: 2, custom_id },
      });
    },
    sendPhoto: (bytes: Buffer, caption = '', channel_id = CHANNEL) =>
      create({
        channel_id,
        content: caption,
        attachments: [attach('photo.png', 'image/png', bytes)],
      }),
    /** `emoji` is the emoji itself, or `name:id`. */
    react(message_id: string, emoji: string, { added = true, by = PERSON as Fields } = {}) {
      const { channel_id, guild_id } = messages.get(message_id)!;
      const [name, id = null] = emoji.split(':');
      dispatch(added ? 'MESSAGE_REACTION_ADD' : 'MESSAGE_REACTION_REMOVE', {
        user_id: by.id,
        channel_id,
        guild_id,
        message_id,
        emoji: { id, name },
        ...(added && guild_id && { member: { user: by } }),
      });
    },
    /** Joins the server, which posts a notice if it has a system channel. */
    join(user: Fields = PERSON) {
      dispatch('GUILD_MEMBER_ADD', { guild_id: GUILD, user, joined_at: new Date().toISOString() });
      if (state.systemChannel) create({ type: 7, channel_id: state.systemChannel, author: user });
    },
    leave: (user: Fields = PERSON) => dispatch('GUILD_MEMBER_REMOVE', { guild_id: GUILD, user }),
  };
}
