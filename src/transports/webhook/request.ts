import { HawserError } from '../../core/errors.ts';
import type { Frame } from '../../core/transport.ts';
import type { Chunks } from '../network/content-encoding.ts';

/** A request with its body decoded. Nothing in it has been parsed, and nothing can be trusted yet. */
export interface WebhookRequest {
  readonly body: Uint8Array;
  readonly headers: Headers;
  /** Epoch milliseconds on the endpoint's clock. */
  readonly now: number;
}

type Identity = Pick<Frame, 'id' | 'event'>;

/** Accepts a request by returning, perhaps with its identity, and refuses it by throwing. */
export type WebhookVerifier = (
  request: WebhookRequest,
) => Identity | undefined | Promise<Identity | undefined>;

/** Why a request is turned away. The caller is shown the message. */
export class WebhookRefusal extends HawserError {
  override readonly name = 'WebhookRefusal';
  readonly status: number;

  constructor(code: string, problem: string, remedy: string, status = 401) {
    super(code, problem, remedy);
    this.status = status;
  }
}

/** A request from any kind of server, before its body is read. */
export interface Incoming {
  readonly method: string;
  readonly headers: Headers;
  /** `undefined` if other code has consumed it. */
  readonly body: Chunks | undefined;
  /** A body parser has already decoded the body, but left the `Content-Encoding` header. */
  readonly isDecoded?: boolean;
}

/** A refusal, the text of a 200, or `undefined` for a 204. */
export type Verdict = WebhookRefusal | string | undefined;

/** Resolves once the request is accepted or refused. It never rejects. */
export type Receiver = (incoming: Incoming) => Promise<Verdict>;

export function unavailable(problem: string): WebhookRefusal {
  return new WebhookRefusal('webhook_unavailable', problem, 'Send it again later.', 503);
}
