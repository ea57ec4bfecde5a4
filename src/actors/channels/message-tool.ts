import { z } from 'zod';
import { HawserError } from '../../core/errors.ts';
import {
  nonBlank,
  OptionsError,
  parseOptions,
  checkKeys,
  strictOptions,
} from '../../core/options.ts';
import type { Batch } from '../../messages/intent.ts';
import type { DurableSendResult } from '../../messages/send-result.ts';
import { canMake } from '../sender/platform.ts';
import { submit } from '../sender/submit.ts';
import { outboxOf, sendServicesOf, type ChannelRuntime } from './accounts.ts';

const ACTIONS = ['send', 'edit', 'delete', 'react', 'poll'] as const;
export type MessageAction = (typeof ACTIONS)[number];

const ACCOUNT_HINT = 'The account to act as. Leave it out when there is only one.';

const argumentsSchema = strictOptions({
  action: z.enum(ACTIONS).describe('What to do.'),
  channel: nonBlank.optional().describe('The platform. Leave it out when there is only one.'),
  accountId: nonBlank.optional().describe(ACCOUNT_HINT),
  target: nonBlank.describe('The conversation to act in.'),
  message: z
    .string()
    .optional()
    .describe('The text to send, the new text of an edit, or the question of a poll.'),
  media: z
    .union([nonBlank, z.array(nonBlank)])
    .optional()
    .describe('For send: the address of an attachment, or a list of them.'),
  replyTo: nonBlank.optional().describe('For send and poll: the id of the message to quote.'),
  threadId: nonBlank.optional().describe('The thread within the conversation.'),
  messageId: nonBlank.optional().describe('For edit, delete and react: the id of the message.'),
  emoji: nonBlank.optional().describe('For react: the emoji.'),
  options: z.array(nonBlank).min(2).optional().describe('For poll: the answers to choose from.'),
  dryRun: z.boolean().optional().describe('Check the call, and do nothing.'),
});

/** One call of the message tool. Its `inputSchema` says which action needs what. */
export interface MessageToolArguments {
  action: MessageAction;
  channel?: string | undefined;
  accountId?: string | undefined;
  target: string;
  message?: string | undefined;
  media?: string | string[] | undefined;
  replyTo?: string | undefined;
  threadId?: string | undefined;
  messageId?: string | undefined;
  emoji?: string | undefined;
  options?: string[] | undefined;
  dryRun?: boolean | undefined;
}

/** What a call of the message tool did, and where. */
export type MessageToolResult = {
  action: MessageAction;
  channel: string;
  accountId: string;
  target: string;
} & ({ status: 'dry_run' } | DurableSendResult);

export interface MessageToolOptions {
  runtime: ChannelRuntime;
  /** The actions that callers may ask for. Default: all. */
  allow?: readonly MessageAction[] | undefined;
  /** The accounts that callers may act as. Default: a runtime's endpoints, or a sender's own account. */
  accounts?: readonly string[] | undefined;
}

/** One entry point for every channel, in the shape that language-model SDKs take as a tool. */
export interface MessageTool {
  readonly name: 'message';
  readonly description: string;
  /** The JSON Schema of its arguments. */
  readonly inputSchema: Record<string, unknown>;
  /** Rejects before any I/O for bad arguments, and for an action or account that it may not use. */
  execute: (
    args: MessageToolArguments,
    options?: { signal?: AbortSignal | undefined; deliveryIntentId?: string | undefined },
  ) => Promise<MessageToolResult>;
}

function required<T>(args: MessageToolArguments, name: string, value: T | undefined): T {
  if (value === undefined || value === '')
    throw new OptionsError(`message: the action "${args.action}" needs "${name}".`);
  return value;
}

/** An attachment's address comes from a model, which must not be able to name a local file. */
function toMediaUrls(media: MessageToolArguments['media']): string[] {
  const urls = [media ?? []].flat();
  if (urls.every((url) => /^https?:\/\//i.test(url))) return urls;
  throw new OptionsError('message: "media" must hold http or https addresses.');
}

function toContent(args: MessageToolArguments): Pick<Batch, 'payloads' | 'action'> {
  const { action, message, messageId } = args;
  if (action === 'send') {
    const mediaUrls = toMediaUrls(args.media);
    const text = mediaUrls.length > 0 ? message : required(args, 'message', message);
    return { payloads: [{ text, mediaUrls }] };
  }
  if (action === 'poll') {
    const question = required(args, 'message', message);
    return { payloads: [{ poll: { question, options: required(args, 'options', args.options) } }] };
  }
  const about = { messageId: required(args, 'messageId', messageId) };
  if (action === 'delete') return { payloads: [], action: { kind: action, ...about } };
  if (action === 'react') {
    const emoji = required(args, 'emoji', args.emoji);
    return { payloads: [], action: { kind: action, ...about, emoji } };
  }
  const text = required(args, 'message', message);
  return { payloads: [{ text }], action: { kind: action, ...about, text } };
}

const optionsSchema = strictOptions({
  runtime: z.unknown(),
  allow: z
    .array(z.enum(ACTIONS))
    .min(1)
    .default([...ACTIONS]),
  accounts: z.array(nonBlank).min(1).optional(),
});

/** Every action goes through the outbox, so it keeps its destination's order and pace. */
export function createMessageTool(options: MessageToolOptions): MessageTool {
  const { runtime } = options;
  const settings = parseOptions('createMessageTool', optionsSchema, options);
  const { outboxes, ownAccountId } = sendServicesOf(runtime);
  // A sender opens any account that it is asked for, and a model may ask for anything.
  const { allow, accounts = ownAccountId === undefined ? undefined : [ownAccountId] } = settings;

  function allowedAccount(named: string | undefined): string | undefined {
    if (!accounts) return named;
    const accountId = named ?? (accounts.length === 1 ? accounts[0]! : (ownAccountId ?? 'default'));
    if (accounts.includes(accountId)) return accountId;
    throw new HawserError(
      'account_disallowed',
      `The account ${JSON.stringify(accountId)} is not allowed.`,
      `Set "accountId" to one of: ${accounts.join(', ')}.`,
    );
  }

  function onlyChannel(): string {
    const channels = [...new Set([...outboxes].map(({ platform }) => platform.channel))];
    if (channels.length === 1) return channels[0]!;
    throw new OptionsError(`message: "channel" is needed. Use one of: ${channels.join(', ')}.`);
  }

  return {
    name: 'message',
    description: `Act on messages in a chat: ${allow.join(', ')}.`,
    inputSchema: z.toJSONSchema(
      argumentsSchema.extend({
        action: z.enum(allow).describe('What to do.'),
        ...(accounts && { accountId: z.enum(accounts).optional().describe(ACCOUNT_HINT) }),
      }),
    ),
    async execute(given, call = {}) {
      // An SDK passes keys of its own here.
      checkKeys('message', call, ['signal', 'deliveryIntentId'], 'scrambled');
      const { signal, deliveryIntentId } = call;
      const args = parseOptions('message', argumentsSchema, given);
      const { action, target, threadId } = args;
      if (!allow.includes(action)) {
        throw new HawserError(
          'action_disallowed',
          `The action "${action}" is not allowed.`,
          `Use one of: ${allow.join(', ')}.`,
        );
      }
      const outbox = outboxOf({
        runtime,
        channel: args.channel ?? onlyChannel(),
        accountId: allowedAccount(args.accountId),
      });
      const { adapter, channel, accountId } = outbox.platform;
      const content = toContent(args);
      const kind =
        action !== 'send' ? action : content.payloads[0]!.mediaUrls!.length > 0 ? 'media' : 'text';
      if (!canMake(adapter, { kind })) {
        throw new HawserError(
          'action_unsupported',
          `The channel ${channel} cannot do "${kind}".`,
          'Send a text message instead.',
        );
      }
      const about = { action, channel, accountId, target };
      if (args.dryRun) return { ...about, status: 'dry_run' };
      const batch = { ...content, to: target, threadId, replyToId: args.replyTo, deliveryIntentId };
      return { ...about, ...(await submit(outbox, batch, { signal })).result };
    },
  };
}
