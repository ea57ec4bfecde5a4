/** What people do in a test runtime's chats. Each act shows on the screen, and is admitted as an adapter would. */
import { lookup } from 'mrmime';
import { z } from 'zod';
import { toMediaSegment } from '../adapter-kit/attachments.ts';
import type { Hearing } from '../core/adapter.ts';
import { HawserError } from '../core/errors.ts';
import type { Author, ChatEventDetails, Conversation } from '../core/message.ts';
import type { EndpointRef, InboundMessage, Segment } from '../core/message.ts';
import { nonBlank, OptionsError, parseOptions, strictOptions } from '../core/options.ts';
import { toPressId } from '../messages/press-id.ts';
import type { Bot } from './test-runtime-bot.ts';
import { BOT, type Shown } from './test-runtime-screen.ts';
import type { ActOptions, SayOptions, TestFile } from './test-runtime-types.ts';

const USER = 'user';

export const crashSchema = z.enum(['beforeCommit', 'afterCommit']).optional();

const personSchema = z.custom<string | Author>(
  (given) => typeof (Object(given).id ?? given) === 'string',
  'must be an id, or { id, displayName }',
);
const actShape = {
  conversation: z.custom<ActOptions['conversation']>().optional(),
  endpoint: nonBlank.optional(),
  author: z.custom<ActOptions['author']>().optional(),
  raw: z.unknown().optional(),
  crash: crashSchema,
};
const fileSchema = strictOptions({
  name: nonBlank,
  bytes: z.custom<Uint8Array>(
    (given) => given instanceof Uint8Array,
    'must be a Buffer or a Uint8Array',
  ),
  type: nonBlank.optional(),
});
const target = nonBlank.optional();

const actSchema = strictOptions(actShape);
const saySchema = strictOptions({
  ...actShape,
  id: nonBlank.optional(),
  segments: z.custom<SayOptions['segments']>().optional(),
  files: z.array(fileSchema).optional(),
  mentionsMe: z.boolean().optional(),
  control: z.boolean().optional(),
});
const pressSchema = strictOptions({ ...actShape, reply: target });
const changeSchema = strictOptions({ ...actShape, target });
const reactSchema = strictOptions({ ...actShape, target, added: z.boolean().default(true) });
const memberSchema = strictOptions({ ...actShape, isMe: z.boolean().default(false) });

/** Who does something, and where. */
interface Act extends Pick<ActOptions, 'raw' | 'crash'> {
  /** The method that the test called. */
  where: string;
  conversation: Conversation;
  author: Author | undefined;
  from: string;
}

function toAuthor(given: string | Author): Author {
  return typeof given === 'string' ? { id: given } : given;
}

function checkText(where: string, text: string): void {
  if (typeof text !== 'string') throw new OptionsError(`${where}: the text must be a string.`);
}

export class People {
  readonly #bot: Bot;
  /** What was admitted for each message, which an edit repeats. */
  readonly #said = new Map<Shown, Pick<InboundMessage, 'mentionsMe'> & { media: Segment[] }>();
  #messages = 0;
  #presses = 0;
  #others = 0;

  constructor(bot: Bot) {
    this.#bot = bot;
  }

  async say(where: string, text: string, given: unknown = {}): Promise<void> {
    checkText(where, text);
    const options = parseOptions(where, saySchema, given);
    const { id = `message-${++this.#messages}`, mentionsMe, control } = options;
    const act = await this.#begin(where, options);
    const { screen } = this.#bot.chats;
    const files = options.files?.map(({ name, bytes, type = lookup(name) }) => ({
      name,
      type: type ?? 'application/octet-stream',
      bytes: Buffer.from(bytes),
    }));
    const media = files?.map((file) => this.#upload(file)) ?? [];
    const isDuplicate = screen.find(act.conversation, (message) => message.id === id);
    if (!control && !isDuplicate) {
      const shown = screen.add(act.conversation, { id, from: act.from, text, files });
      this.#said.set(shown, { mentionsMe, media });
    }
    const segments = withMedia(text, options.segments, media);
    await this.#admit(act, { id, text, segments, mentionsMe, control });
  }

  async press(label: string, given: unknown = {}): Promise<void> {
    const options = parseOptions('press', pressSchema, given);
    const asked = await this.#begin('press', options);
    const place = (options.conversation ?? options.endpoint) ? asked.conversation : undefined;
    const { on, value } = this.#bot.chats.screen.findButton(label, {
      replyId: options.reply,
      place,
    });
    const id = toPressId(on.message.id, `press-${++this.#presses}`);
    const act = { ...asked, conversation: on.conversation };
    await this.#admit(act, { id, text: value, control: true });
  }

  async edit(text: string, given: unknown = {}): Promise<void> {
    checkText('edit', text);
    const options = parseOptions('edit', changeSchema, given);
    const act = await this.#begin('edit', options);
    const shown = this.#target(act, options.target, act.from);
    const said = this.#said.get(shown);
    if (!said || shown.message.from !== act.from) {
      const { id, from } = shown.message;
      throw new OptionsError(`edit: "${id}" is by "${from}". Only its author can edit a message.`);
    }
    const { id } = Object.assign(shown.message, { text, isEdited: true });
    if (!this.#isHeard(act, 'edit')) return;
    await this.#admit(
      { ...act, conversation: shown.conversation },
      {
        id,
        eventId: `${id}:edit-${++this.#others}`,
        text,
        segments: withMedia(text, undefined, said.media),
        mentionsMe: said.mentionsMe,
        isEdit: true,
      },
    );
  }

  async delete(given: unknown = {}): Promise<void> {
    const options = parseOptions('delete', changeSchema, given);
    const act = await this.#begin('delete', options);
    const shown = this.#target(act, options.target, act.from);
    this.#bot.chats.delete(shown);
    const details = { kind: 'delete', target: { id: shown.message.id } } as const;
    await this.#admitEvent({ ...act, conversation: shown.conversation }, details);
  }

  async react(emoji: string, given: unknown = {}): Promise<void> {
    parseOptions('react: the emoji', nonBlank, emoji);
    const { added, ...options } = parseOptions('react', reactSchema, given);
    const act = await this.#begin('react', options);
    const shown = this.#target(act, options.target, BOT);
    this.#bot.chats.screen.react(shown, act.from, emoji, added);
    const details = { kind: 'reaction', emoji, added, target: { id: shown.message.id } } as const;
    await this.#admitEvent({ ...act, conversation: shown.conversation }, details);
  }

  async move(kind: 'join' | 'leave', person: unknown = USER, given: unknown = {}): Promise<void> {
    const member = toAuthor(parseOptions(`${kind}: the member`, personSchema, person));
    const { isMe, author = member, ...options } = parseOptions(kind, memberSchema, given);
    await this.#admitEvent(await this.#begin(kind, { ...options, author }), { kind, member, isMe });
  }

  async platformEvent(name: string, given: unknown = {}): Promise<void> {
    const where = 'platformEvent';
    parseOptions(`${where}: the name`, nonBlank, name);
    const act = await this.#begin(where, parseOptions(where, actSchema, given));
    await this.#admitEvent(act, { kind: 'platform', name });
  }

  /** Lets the bot catch up, and fills in the defaults. */
  async #begin(where: string, options: ActOptions): Promise<Act> {
    const { chats, places } = this.#bot;
    await this.#bot.flush();
    if (this.#bot.runtime.status().state === 'stopped') {
      const problem = `${where}: the test runtime was stopped.`;
      throw new HawserError('not_running', problem, 'Create another.');
    }
    const { conversation: given = 'chat', raw, crash } = options;
    const place = typeof given === 'string' ? { id: given } : given;
    const own: EndpointRef | undefined = Object(place).endpoint;
    const id = options.endpoint ?? own?.id ?? chats.home;
    chats.ingress(where, id);
    const endpoint = places.chats.find(({ ref }) => ref.id === id)!.ref;
    const conversation = { ...place, kind: place?.kind ?? 'channel', endpoint };
    const person = toAuthor(options.author ?? USER);
    const author = chats.platformOf(endpoint)?.anonymous ? undefined : person;
    return { where, conversation, author, from: person.id, raw, crash };
  }

  /** The message with this id, or else the latest by `from`. */
  #target({ where, conversation }: Act, id: string | undefined, from: string): Shown {
    const { screen } = this.#bot.chats;
    const found = screen.find(conversation, (each) => (id ? each.id === id : each.from === from));
    if (found) return found;
    throw new HawserError(
      'unknown_message',
      `${where}: "${conversation.id}" shows no message ${id ? `"${id}"` : `by "${from}"`}.`,
      'Give the "conversation" that it is in, or as "target" an id from chat().',
    );
  }

  #upload({ name, type, bytes }: TestFile & { bytes: Buffer }): Segment {
    const { uploads } = this.#bot.chats;
    const value = `file-${uploads.size + 1}`;
    uploads.set(value, bytes);
    const size = bytes.length;
    return toMediaSegment({ kind: 'file', value, file_name: name, mime_type: type, size });
  }

  #isHeard({ conversation }: Act, kind: Hearing): boolean {
    return this.#bot.chats.platformOf(conversation.endpoint)?.hears.includes(kind) ?? true;
  }

  #admit(act: Act, message: Omit<InboundMessage, 'conversation'>): Promise<void> {
    const { where, conversation, author, raw, crash } = act;
    const ingress = this.#bot.chats.ingress(where, conversation.endpoint.id);
    return this.#bot.withCrash(crash, () =>
      ingress.admit({ ...message, conversation, author, raw }),
    );
  }

  async #admitEvent(act: Act, details: ChatEventDetails): Promise<void> {
    if (!this.#isHeard(act, details.kind)) return;
    const { where, conversation, author, raw, crash } = act;
    const ingress = this.#bot.chats.ingress(where, conversation.endpoint.id);
    const event = { ...details, id: `event-${++this.#others}`, conversation, author, raw };
    await this.#bot.withCrash(crash, () => ingress.admitEvent(event));
  }
}

function withMedia(
  text: string,
  segments: SayOptions['segments'],
  media: Segment[],
): SayOptions['segments'] {
  if (media.length === 0) return segments;
  return [...(segments ?? (text === '' ? [] : [{ type: 'text', data: { text } }])), ...media];
}
