import type { Answer } from './fake-api.ts';

export const APPLICATION = '910000000000000001';
const LOADING = 1 << 7;

export const refusal = (status: number, code: number, message: string): Answer => ({
  status,
  body: { code, message },
});

export type Fields = Record<string, ReturnType<typeof JSON.parse>>;

/** What the rest of the fake does with messages. */
interface Channels {
  nextId: () => string;
  messages: Map<string, Fields>;
  createOwn: (fields: Fields) => Fields;
  patch: (id: string, body: Fields) => Answer;
  remove: (id: string) => void;
}

/** The responses that Discord takes for each type of interaction. */
const RESPONSES = { 2: [4, 5, 9], 3: [4, 5, 6, 7, 9], 4: [8], 5: [4, 5, 6, 7] };

function isCommand({ type = 1, name, description = '' }: Fields) {
  const isNamed = /^[-_'\p{L}\p{N}]{1,32}$/u.test(name) && name === name.toLowerCase();
  return type !== 1 || (isNamed && description.length >= 1 && description.length <= 100);
}

/** The routes of interactions, which need no bot token, and those of the application's commands. */
export function createInteractions({ nextId, messages, createOwn, patch, remove }: Channels) {
  const byToken = new Map<string, { interaction: Fields; responseId?: string }>();
  const expired = new Set<string>();
  /** The type of each interaction's first response, by its id. */
  const acknowledged = new Map<string, number>();
  const commands: Fields[] = [];

  function callback(id: string, token: string, { type, data }: Fields): Answer {
    const open = byToken.get(token);
    if (open?.interaction.id !== id || expired.has(token))
      return refusal(404, 10062, 'Unknown interaction');
    if (acknowledged.has(id))
      return refusal(400, 40060, 'Interaction has already been acknowledged.');
    const { interaction } = open;
    if (!RESPONSES[interaction.type].includes(type))
      return refusal(400, 50035, 'Invalid Form Body');
    acknowledged.set(id, type);
    if (type === 4 || type === 5) {
      open.responseId = createOwn({
        ...(type === 4 ? data : { flags: LOADING }),
        type: 20,
        channel_id: interaction.channel_id,
        webhook_id: APPLICATION,
        interaction_metadata: { id, type: interaction.type },
      }).id;
    }
    return { status: 204 };
  }

  function original(method: string, token: string, body: Fields): Answer {
    const id = byToken.get(token)?.responseId;
    if (expired.has(token)) return refusal(401, 50027, 'Invalid Webhook Token');
    if (!id) return refusal(404, 10015, 'Unknown Webhook');
    if (!messages.has(id)) return refusal(404, 10008, 'Unknown Message');
    if (method === 'GET') return { body: messages.get(id) };
    if (method === 'PATCH') return patch(id, { ...body, flags: 0 });
    remove(id);
    return { status: 204 };
  }

  /** A command keeps its id if its type and name stay. */
  function overwrite(list: Fields[]): Answer {
    const names = new Set(list.map(({ type = 1, name }) => `${type} ${name}`));
    if (!list.every(isCommand) || names.size < list.length)
      return refusal(400, 50035, 'Invalid Form Body');
    const next = list.map(({ type = 1, ...command }) => {
      const old = commands.find((each) => each.type === type && each.name === command.name);
      return { ...command, type, id: old?.id ?? nextId(), application_id: APPLICATION };
    });
    commands.splice(0, Infinity, ...next);
    return { body: commands };
  }

  return {
    acknowledged,
    commands,
    /** Gives an interaction its id and its token. */
    open(fields: Fields) {
      const id = nextId();
      const token = `${fields.type === 3 ? 'press' : 'interaction'}-secret-${id}`;
      const interaction = { id, application_id: APPLICATION, token, version: 1, ...fields };
      byToken.set(token, { interaction });
      return interaction;
    },
    /** Every token so far is too late for its first response, and over 15 minutes old. */
    expireTokens: () => byToken.forEach((_, token) => expired.add(token)),
    answerByToken(line: string, body: Fields): Answer | undefined {
      const [, id, token] = /^POST \/interactions\/(\d+)\/([^/]+)\/callback/.exec(line) ?? [];
      if (id) return callback(id, token!, body);
      const route = /^(\w+) \/webhooks\/(\d+)\/([^/]+)\/messages\/(?:@|%40)original/.exec(line);
      if (!route) return undefined;
      return original(route[1]!, route[2] === APPLICATION ? route[3]! : '', body);
    },
    answerApplication(line: string, body): Answer | undefined {
      const path = `/applications/${APPLICATION}/commands`;
      if (line === 'GET /applications/@me') return { body: { id: APPLICATION } };
      if (line === `PUT ${path}`) return overwrite(body);
      if (line === `GET ${path}?with_localizations=true`) return { body: commands };
      if (line !== `GET ${path}`) return undefined;
      return { body: commands.map((command) => ({ ...command, name_localizations: undefined })) };
    },
  };
}
