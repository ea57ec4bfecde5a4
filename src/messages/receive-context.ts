import { z } from 'zod';
import { callable, nonBlank, parseOptions, strictOptions } from '../core/options.ts';
import type { AckPolicy } from '../core/outbound.ts';
import { ackPolicySchema } from './message-adapter.ts';

export type AckStage = 'receive_record' | 'agent_dispatch' | 'durable_send' | 'manual';

export interface ReceiveContextParams<Message> {
  id: string;
  channel: string;
  /** Shown on the context. Default: none. */
  accountId?: string | undefined;
  message: Message;
  /** Default `after_receive_record`. */
  ackPolicy?: AckPolicy | undefined;
  /** Acknowledges the source. */
  onAck?: (() => unknown) | undefined;
  /** Tells the source that the message was not taken. */
  onNack?: ((error: unknown) => unknown) | undefined;
}

/** One received message, and whether its source has been answered. */
export interface MessageReceiveContext<Message = unknown> {
  readonly id: string;
  readonly channel: string;
  readonly accountId: string | undefined;
  readonly message: Message;
  readonly ackPolicy: AckPolicy;
  readonly ackState: 'pending' | 'acked' | 'nacked';
  /** True only for the policy's own stage, which may be given with or without its `after_`. */
  shouldAckAfter: (stage: AckStage | AckPolicy) => boolean;
  /** Calls `onAck` once, however often it is asked. If that fails, it can be asked again. */
  ack: () => Promise<void>;
  /** Does nothing once the message is acknowledged, which cannot be taken back. */
  nack: (error: unknown) => Promise<void>;
}

const schema = strictOptions({
  id: nonBlank,
  channel: nonBlank,
  accountId: nonBlank.optional(),
  message: z.unknown(),
  ackPolicy: ackPolicySchema.default('after_receive_record'),
  onAck: callable().optional(),
  onNack: callable().optional(),
});

/** Tracks whether one received message has been acknowledged. The caller invokes `ack` or `nack`. */
export function createMessageReceiveContext<Message>(
  params: ReceiveContextParams<Message>,
): MessageReceiveContext<Message> {
  const { id, channel, accountId, ackPolicy } = parseOptions(
    'createMessageReceiveContext',
    schema,
    params,
  );
  let ackState: MessageReceiveContext['ackState'] = 'pending';
  let acking: Promise<void> | undefined;

  async function acknowledge(): Promise<void> {
    await params.onAck?.();
    ackState = 'acked';
  }

  return {
    id,
    channel,
    accountId,
    ackPolicy,
    message: params.message,
    get ackState() {
      return ackState;
    },
    shouldAckAfter: (stage) =>
      ackPolicy !== 'manual' && (stage === ackPolicy || `after_${stage}` === ackPolicy),
    ack: () =>
      (acking ??= acknowledge().catch((error: unknown) => {
        acking = undefined;
        throw error;
      })),
    async nack(error) {
      await acking?.catch(() => {});
      if (ackState === 'acked') return;
      await params.onNack?.(error);
      ackState = 'nacked';
    },
  };
}
