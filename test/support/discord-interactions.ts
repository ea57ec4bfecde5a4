import type { Answer } from './fake-api.ts';

export const APPLICATION = '910000000000000001';
const LOADING = 1 << 7;
export const EPHEMERAL = 1 << 6;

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
  findRefusal: (message: Fields) => Answer | undefined;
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
export function createInteractions(channels: Channels) {
  const { nextId, messages, createOwn, findRefusal, patch, remove } = channels;
  const byToken = new Map<string, { interaction: Fields; responseId?: string }>();
  const expired = new Set<string>();
  /** The type of each interaction's first response, by its id. */
  const acknowledged = new Map<string, number>();
  const commands: Fields[] = [];
  /** The modals that were opened, oldest first. */
  const modals: Fields[] = [];

  function callback(id: string, token: string, { type, data }: Fields): Answer {
    const open = byToken.get(token);
    if (open?.interaction.id !== id || expired.has(token))
      return refusal(404, 10062, 'Unknown interaction');
    if (acknowledged.has(id))
      return refusal(400, 40060, 'Interaction has already been acknowledged.');
    const { interaction } = open;
    if (!RESPONSES[interaction.type].includes(type))
      return refusal(400, 50035, 'Invalid Form Body');
    if (type === 9 && !(data?.custom_id && data.title && data.components?.length))
      return refusal(400, 50035, 'Invalid Form Body');
    acknowledged.set(id, type);
    if (type === 9) modals.push(data);
    if (type === 6) open.responseId = interaction.message?.id;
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

  function followUp(token: string, body: Fields): Answer {
    const { interaction, responseId = '' } = byToken.get(token)!;
    // It takes the place of a response that is still loading, whatever its flags.
    if (messages.get(responseId)?.flags === LOADING)
      return patch(responseId, { ...body, flags: 0 });
    const { uploads = [], ...fields } = body;
    const message = { ...fields, attachments: uploads, channel_id: interaction.channel_id };
    const interaction_metadata = { id: interaction.id, type: interaction.type };
    return findRefusal(message) ?? { body: createOwn({ ...message, interaction_metadata }) };
  }

  function webhook(
    method: string,
    token: string,
    target: string | undefined,
    body: Fields,
  ): Answer {
    const open = byToken.get(token);
    if (expired.has(token)) return refusal(401, 50027, 'Invalid Webhook Token');
    if (!open || !acknowledged.has(open.interaction.id))
      return refusal(404, 10015, 'Unknown Webhook');
    if (!target) return followUp(token, body);
    const id = /original/.test(target) ? open.responseId! : target;
    const message = messages.get(id);
    const isReached =
      id === open.responseId || message?.interaction_metadata?.id === open.interaction.id;
    if (!message || !isReached) return refusal(404, 10008, 'Unknown Message');
    if (method === 'GET') return { body: message };
    if (method === 'PATCH') return patch(id, { ...body, flags: message.flags & EPHEMERAL });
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
    modals,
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
      const route = /^(\w+) \/webhooks\/(\d+)\/([^/]+)(?:\/messages\/([^/]+))?$/.exec(line);
      if (!route) return undefined;
      return webhook(route[1]!, route[2] === APPLICATION ? route[3]! : '', route[4], body);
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
