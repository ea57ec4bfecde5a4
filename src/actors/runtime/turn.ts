import { HawserError } from '../../core/errors.ts';
import { toStoredJson } from '../../core/json.ts';
import type { EndpointRef, Message } from '../../core/message.ts';
import { OptionsError } from '../../core/options.ts';
import type { ChannelMessageAdapter, OutboundPayload } from '../../core/outbound.ts';
import type { NewRow } from '../../core/store.ts';
import type { EchoTable } from '../../messages/echo.ts';
import { toIntent, toIntentRow } from '../../messages/intent.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { isEcho } from './adapter-ingress.ts';
import { resolverFor, type Lookups, type ResolveContent } from './content.ts';
import { readStoredMessage, toMessage } from './stored-message.ts';

/** Whatever `JSON.parse` returns: the type of state that has not been given one. */
export type AnyJson = ReturnType<typeof JSON.parse>;

export interface ReplyOptions {
  /** Quote the message being answered, where the platform can. Default false. */
  quote?: boolean;
  /** Ask the platform not to notify anyone. Default false. */
  silent?: boolean;
  /** Milliseconds after which the reply, if still unsent, fails as `expired`. Default: never. */
  expiresInMs?: number;
}

/** One run of the handler for one message. */
export interface Turn<State = AnyJson> {
  /** The conversation's state, as JSON. Assign it or change it in place; `undefined` deletes it. */
  state: State | undefined;
  /** Posts to the message's conversation and thread, once the turn has committed. */
  reply: (content: string | OutboundPayload, options?: ReplyOptions) => void;
  /** Looks up a quoted message, a forward or media, on this turn's own endpoint. */
  resolve: ResolveContent;
  /** Fires when the turn has lost its authority, or is asked to end by a stop. */
  readonly signal: AbortSignal;
  /** 1 on the first run for this message. */
  readonly attempt: number;
  /** The platform's own client, if the adapter has one. What it does is not part of the commit. */
  readonly client: AnyJson;
}

export type MessageHandler<State = AnyJson> = (
  message: Message<AnyJson>,
  turn: Turn<State>,
) => unknown;

/** What the turns of one endpoint have in common. */
export interface TurnHost {
  endpoint: EndpointRef;
  name: string;
  /** Absent on an endpoint that only receives. */
  adapter: ChannelMessageAdapter | undefined;
  client: unknown;
  lookups: Lookups;
  echo: EchoTable;
  onMessage: MessageHandler<unknown>;
  nextKey(): string;
  now(): number;
}

/** Runs the handler, and hands the delivery what is to commit with its completion. */
export async function runTurn(host: TurnHost, delivery: Delivery): Promise<void> {
  const { claim } = delivery;
  const stored = readStoredMessage(claim);
  if (isEcho(host, stored.message)) return;

  const message = toMessage(stored.message, host.endpoint, claim.receivedAt);
  const { id: messageId, conversation } = message;
  const outbound: NewRow[] = [];
  let isOver = false;

  function reply(content: string | OutboundPayload, options: ReplyOptions = {}): void {
    if (isOver) {
      throw new HawserError(
        'turn_over',
        'turn.reply was called after the handler returned.',
        'Await the work that replies before returning.',
      );
    }
    if (!host.adapter) {
      throw new HawserError(
        'inbound_only',
        `The endpoint ${host.endpoint.id} only receives.`,
        'Do not reply to its messages.',
      );
    }
    const payload = typeof content === 'string' ? { text: content } : content;
    if (!isPayload(payload)) {
      throw new OptionsError(
        'turn.reply takes a string, or an object with text, mediaUrls or channelData.',
      );
    }
    const batch = {
      to: conversation.id,
      conversation,
      threadId: conversation.threadId,
      payloads: [payload],
      replyToId: options.quote ? messageId : undefined,
      silent: options.silent,
      expiresAt: options.expiresInMs === undefined ? undefined : host.now() + options.expiresInMs,
    };
    const intent = toIntent(batch, host.adapter, host.nextKey());
    if (intent.parts.length > 0)
      outbound.push(toIntentRow(`${stored.key}.reply.${outbound.length}`, intent));
  }

  const turn: Turn<unknown> = {
    state: claim.laneState === undefined ? undefined : JSON.parse(claim.laneState),
    reply,
    resolve: resolverFor(host, delivery),
    attempt: claim.attempts,
    client: host.client,
    get signal() {
      return delivery.signal;
    },
  };
  try {
    await host.onMessage(message, turn);
  } finally {
    isOver = true;
  }

  const state = turn.state === undefined ? undefined : toStoredJson('turn.state', turn.state);
  delivery.commitWith({
    laneState: state === claim.laneState ? undefined : (state ?? null),
    outbound,
  });
}

function isPayload(content: unknown): content is OutboundPayload {
  return (
    content instanceof Object && ['text', 'mediaUrls', 'channelData'].some((key) => key in content)
  );
}
