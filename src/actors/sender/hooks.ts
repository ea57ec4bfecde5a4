import { z } from 'zod';
import { OptionsError, parseOptions, strictOptions, suggest } from '../../core/options.ts';
import type { OutboundPayload } from '../../core/outbound.ts';

export interface MessageSendingEvent {
  channel: string;
  accountId: string;
  to: string;
  /** The text, or the `question` of a poll without text, as the hook before this one left it. */
  content: string;
  payload: OutboundPayload;
  threadId?: string;
}

export type MessageSendingResult =
  | { content?: string | undefined; cancel?: false | undefined }
  | {
      cancel: true;
      cancelReason?: string | undefined;
      metadata?: Record<string, unknown> | undefined;
    };

export interface MessageSentEvent {
  channel: string;
  accountId: string;
  to: string;
  content: string;
  success: boolean;
  messageId?: string;
  error?: string;
}

/** Rewrites or cancels a payload before it is stored. If it throws, the send fails. */
export type MessageSendingHook = (
  event: MessageSendingEvent,
) => MessageSendingResult | void | Promise<MessageSendingResult | void>;
/** Is called for each payload once its intent is settled. */
export type MessageSentHook = (event: MessageSentEvent) => unknown;

export interface HookOptions {
  /** Higher runs first, and equals in the order of registration. Default 0. */
  priority?: number | undefined;
}

/** Hooks on everything that a runtime or a sender sends. `on` returns a function that unsubscribes. */
export interface MessageHooks {
  on(name: 'message_sending', hook: MessageSendingHook, options?: HookOptions): () => void;
  on(name: 'message_sent', hook: MessageSentHook, options?: HookOptions): () => void;
}

export interface Hooks extends MessageHooks {
  modifiers(): MessageSendingHook[];
  observers(): MessageSentHook[];
}

interface Registration {
  hook: unknown;
  priority: number;
}

const optionsSchema = strictOptions({ priority: z.number().default(0) });

export function createHooks(): Hooks {
  const byName = new Map<string, Registration[]>([
    ['message_sending', []],
    ['message_sent', []],
  ]);
  const hooksOf = <Hook>(name: string): Hook[] => byName.get(name)!.map(({ hook }) => hook as Hook);

  return {
    modifiers: () => hooksOf('message_sending'),
    observers: () => hooksOf('message_sent'),
    on(name: string, hook: unknown, options: HookOptions = {}) {
      const registered = byName.get(name);
      if (!registered)
        throw new OptionsError(
          `There is no hook "${name}". ${suggest(String(name), [...byName.keys()])}`,
        );
      if (typeof hook !== 'function') throw new OptionsError(`A ${name} hook must be a function.`);
      const registration = { hook, ...parseOptions('hooks.on', optionsSchema, options) };
      registered.push(registration);
      registered.sort((a, b) => b.priority - a.priority);
      const others = (): Registration[] =>
        byName.get(name)!.filter((each) => each !== registration);
      return () => void byName.set(name, others());
    },
  };
}
