import { z } from 'zod';
import type { IngressClaim } from '../../core/ingress-queue.ts';
import { callable, strictOptions } from '../../core/options.ts';

/** What identifies an event, and which events it must not overtake. */
export interface IngressFacts {
  eventId: string;
  /** Events of one lane are delivered one at a time, in order. Default: a lane of its own. */
  laneKey?: string | undefined;
}

/** What is wrong with a stored payload: its version, or the id or lane that it now yields. */
export type ClaimErrorKind = 'invalid-version' | 'identity-mismatch';

interface Codec<Raw, Body, Stored> {
  /** Raise it when the stored shape changes. A payload of another version fails its attempt. */
  version: number;
  serialize(raw: Raw, context: { facts: IngressFacts; receivedAt: number }): Body;
  deserialize(body: Body, context: { claim: IngressClaim<Stored> }): Raw;
  /** The error for a stored payload that is not what it claims to be. Classify it as permanent. */
  createClaimError(kind: ClaimErrorKind, claim: IngressClaim<Stored>): Error;
}

/** What a monitor stores under `storage: 'raw-event'`. */
export interface RawEventPayload {
  version: number;
  rawEvent: string;
}

/** How an event becomes a stored payload, and an event again. */
export type PayloadCodec<Raw, Body = string, Stored = RawEventPayload> =
  | (Codec<Raw, string, Stored> & { storage: 'raw-event' })
  | (Codec<Raw, Body, Stored> & {
      storage?: 'custom';
      encode(parts: { version: number; body: Body }): Stored;
      decode(
        payload: Stored,
        context: { claim: IngressClaim<Stored> },
      ): { version: unknown; body: Body };
    });

type AnyCodec = PayloadCodec<unknown, unknown, unknown>;

export const codecSchema = strictOptions({
  version: z.number(),
  serialize: callable(),
  deserialize: callable(),
  createClaimError: callable(),
  storage: z.enum(['raw-event', 'custom']).optional(),
  encode: callable().optional(),
  decode: callable().optional(),
}).refine(
  ({ storage, encode, decode }) =>
    storage === 'raw-event' || (encode !== undefined && decode !== undefined),
  'needs either storage: "raw-event", or both encode and decode',
);

export function encodePayload(
  codec: AnyCodec,
  raw: unknown,
  facts: IngressFacts,
  receivedAt: number,
): unknown {
  const { version } = codec;
  const body = codec.serialize(raw, { facts, receivedAt });
  if (codec.storage !== 'raw-event') return codec.encode({ version, body });
  if (typeof body !== 'string')
    throw new TypeError('With storage: "raw-event", payload.serialize must return a string.');
  return { version, rawEvent: body } satisfies RawEventPayload;
}

export function decodePayload(codec: AnyCodec, claim: IngressClaim): unknown {
  if (codec.storage === 'raw-event') {
    const { version, rawEvent } = Object(claim.payload) as Partial<RawEventPayload>;
    if (version !== codec.version || typeof rawEvent !== 'string')
      throw codec.createClaimError('invalid-version', claim);
    return codec.deserialize(rawEvent, { claim });
  }
  const { version, body } = codec.decode(claim.payload, { claim });
  if (version !== codec.version) throw codec.createClaimError('invalid-version', claim);
  return codec.deserialize(body, { claim });
}
