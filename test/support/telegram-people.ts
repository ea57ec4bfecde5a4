/** What people do on the fake Telegram, and the updates that the bot gets for it. */
import { BOT, GROUP, PERSON, PRIVATE, seconds, type Fields } from './telegram-wire.ts';

/** What these actions need of the server. */
interface Server {
  sent: Fields[];
  files: Map<string, Buffer>;
  prompts: Set<number | string>;
  /** The queries that wait for the bot's answer, by id. */
  queries: Map<string, (answer: Fields) => void>;
  nextMessageId(): number;
  nextQueryId(): string;
  update(content: Fields): Fields;
  /** Whether the bot's latest `allowed_updates` has this kind. */
  allows(kind: string): boolean;
}

/** One of the bot's messages as Telegram describes it, without the test's own notes. */
export function described({ method: _method, params: _params, ...message }: Fields) {
  return message;
}

function entitiesIn(text = '') {
  const found = [...text.matchAll(/(?<![\w/@])(?:\/\w{1,64}(?:@\w{3,32})?|@\w{4,32})/g)];
  const entities = found.map(({ 0: written, index }) => ({
    type: written.startsWith('/') ? 'bot_command' : 'mention',
    offset: index,
    length: written.length,
  }));
  return entities.length > 0 ? entities : undefined;
}

export function createPeople(server: Server) {
  const { sent, files, prompts, queries } = server;
  const reactions = new Map<string, Fields[]>();

  /** Telegram makes no update of a kind that the bot has not asked for. */
  function offer(kind: string, body: Fields) {
    return server.allows(kind) ? server.update({ [kind]: body }) : undefined;
  }

  /** A person writes to the bot. Returns the message. */
  function post(text: string | undefined, more: Fields = {}) {
    const [entities, caption_entities] = [text, more.caption].map((each) => entitiesIn(each));
    const message = {
      message_id: server.nextMessageId(),
      date: seconds(),
      from: PERSON,
      chat: PRIVATE,
      text,
      ...(entities && { entities }),
      ...(caption_entities && { caption_entities }),
      ...more,
    };
    if (more.ephemeral_message_id) prompts.add(more.ephemeral_message_id);
    server.update({ message });
    return message;
  }

  function upload(bytes: Uint8Array) {
    const file_id = `upload-${files.size}`;
    files.set(file_id, Buffer.from(bytes));
    return { file_id, file_unique_id: file_id, file_size: bytes.length };
  }

  /** A person presses a button under one of the bot's messages. */
  function press(under: Fields, data: string, from = PERSON) {
    const id = server.nextQueryId();
    prompts.add(id);
    const message = described(under);
    server.update({ callback_query: { id, from, chat_instance: '1', message, data } });
    return id;
  }

  /** A small group has a service message for it too. A large one, `isQuiet`, has only the update. */
  function changeMember(isJoin: boolean, user: Fields, { chat = GROUP, isQuiet = false } = {}) {
    const [absent, present] = ['left', 'member'].map((status) => ({ status, user }));
    const from = user.id === BOT.id ? PERSON : user;
    const date = seconds();
    offer(user.id === BOT.id ? 'my_chat_member' : 'chat_member', {
      chat,
      from,
      date,
      old_chat_member: isJoin ? absent : present,
      new_chat_member: isJoin ? present : absent,
    });
    if (isQuiet) return;
    // Telegram's server still sends the fields that its reference has dropped.
    const notice = isJoin
      ? { new_chat_participant: user, new_chat_member: user, new_chat_members: [user] }
      : { left_chat_participant: user, left_chat_member: user };
    post(undefined, { chat, from, date, ...notice });
  }

  function ask(kind: string, query: Fields) {
    const id = server.nextQueryId();
    if (!offer(kind, { id, ...query })) throw new Error(`The bot does not ask for ${kind}.`);
    return new Promise<Fields>((resolve) => queries.set(id, resolve));
  }

  type Where = Parameters<typeof changeMember>[2];

  return {
    post,
    press,
    /** Presses a button of the bot's latest message that has it. Of an old message, Telegram gives only the chat and id. */
    pressLabel(label: string, { isOld = false, from = PERSON } = {}) {
      const buttonOf = ({ reply_markup }: Fields) =>
        reply_markup?.inline_keyboard.flat().find(({ text }: Fields) => text === label);
      const message = sent.findLast(buttonOf);
      if (!message) throw new Error(`No message has a button "${label}".`);
      const { chat, message_id } = message;
      const under = isOld ? { chat, message_id, date: 0 } : message;
      return press(under, buttonOf(message).callback_data, from);
    },
    /** `more` may hold a `caption`. Telegram adds a smaller copy. */
    postPhoto(bytes: Uint8Array, more: Fields = {}) {
      const small = { ...upload(bytes.subarray(0, 1)), width: 90, height: 90 };
      const large = { ...upload(bytes), width: 800, height: 800 };
      return post(undefined, { photo: [small, large], ...more });
    },
    postFile(file: { name: string; type?: string; bytes: Uint8Array }, more: Fields = {}) {
      const document = { file_name: file.name, mime_type: file.type, ...upload(file.bytes) };
      return post(undefined, { document, ...more });
    },
    /** `BOT` can join and leave too. */
    join: (user: Fields = PERSON, where?: Where) => changeMember(true, user, where),
    leave: (user: Fields = PERSON, where?: Where) => changeMember(false, user, where),
    /** Sets all of a person's reactions to a message, so `[]` takes them back. Returns the update. */
    react({ chat, message_id }: Fields, emoji: string | string[], user = PERSON) {
      const key = `${chat.id}/${message_id}/${user.id}`;
      const old_reaction = reactions.get(key) ?? [];
      const new_reaction = [emoji].flat().map((each) => ({ type: 'emoji', emoji: each }));
      reactions.set(key, new_reaction);
      const changed = { chat, message_id, user, date: seconds(), old_reaction, new_reaction };
      return offer('message_reaction', changed);
    },
    /** Pays the latest invoice, if the bot agrees. Resolves to the bot's answer. */
    async pay(from = PERSON) {
      const { invoice, params } = sent.findLast((message) => message.invoice)!;
      const { currency, total_amount } = invoice;
      const order = { currency, total_amount, invoice_payload: params.payload };
      const answer = await ask('pre_checkout_query', { from, ...order });
      if (!answer.ok) return answer;
      const successful_payment = {
        ...order,
        telegram_payment_charge_id: `charge-${answer.pre_checkout_query_id}`,
        provider_payment_charge_id: '',
      };
      const chat = { id: from.id, type: 'private', first_name: from.first_name };
      post(undefined, { from, chat, successful_payment });
      return answer;
    },
  };
}
