/** Looks content up through an adapter's port, and enforces the limits whatever the adapter returns. */
import { z } from 'zod';
import type { AdapterContext } from '../../core/adapter.ts';
import type { ContentFailure, ContentReference, ContentResult } from '../../core/content.ts';
import type { EndpointContentPort, ResolveOptions } from '../../core/content.ts';
import { toFault } from '../../core/errors.ts';
import type { EndpointRef } from '../../core/message.ts';
import { nonBlank, parseOptions, strictOptions } from '../../core/options.ts';
import { createConditions } from '../conditions.ts';
import { cleanText } from './cleaning.ts';
import { shapeContent } from './shaping.ts';

/** The budgets cover the whole result. */
export interface ContentOptions {
  /** Ends the lookup, as `expired`. */
  signal?: AbortSignal | undefined;
  /** Forwards to expand below the one asked for, up to 32. Default 2. */
  maxDepth?: number | undefined;
  /** Entries of forwards, nested ones included. Default 50. */
  maxEntries?: number | undefined;
  /** UTF-16 units of text. Default 12000. */
  maxChars?: number | undefined;
}

/** It resolves to a failure for whatever goes wrong in the lookup, and rejects only for bad arguments. */
export type ResolveContent = <Reference extends ContentReference>(
  reference: Reference,
  options?: ContentOptions,
) => Promise<ContentResult<Reference>>;

/** The lookups of one account. A stop keeps the account's socket open until they have ended. */
export interface Lookups {
  /** `turnSignal` is the signal of the turn that asks, if one does. */
  resolve(request: ContentRequest, turnSignal?: AbortSignal): Promise<ContentResult>;
  whenEnded(): Promise<void>;
  /** Ends those that are running, and every later one. */
  expire(): void;
}

export interface ContentRequest {
  endpoint: string;
  reference: ContentReference;
  options: Omit<ResolveOptions, 'signal'> & Pick<ContentOptions, 'signal'>;
}

export interface LookupsOptions {
  port(): EndpointContentPort | undefined;
  isActive(): boolean;
  redact: (text: string) => string;
  within: AdapterContext['within'];
}

const LOOKUP_TIMEOUT_MS = 60_000;

const conversation = z.object({ endpoint: z.object({ id: nonBlank }), id: nonBlank });
const requestSchema = z.object({
  reference: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('message'), message: z.object({ conversation, id: nonBlank }) }),
    z.object({ kind: z.literal('forward'), conversation, forwardId: nonBlank }),
    z.object({
      kind: z.literal('media'),
      conversation,
      media: z.object({ kind: z.enum(['url', 'path', 'base64', 'file']), value: z.string() }),
    }),
  ]),
  options: strictOptions({
    signal: z.instanceof(AbortSignal).optional(),
    maxDepth: z.int().min(0).max(32).default(2),
    maxEntries: z.int().min(0).default(50),
    maxChars: z.int().min(0).default(12_000),
  }),
});

export function toContentRequest(
  where: string,
  reference: ContentReference,
  given: ContentOptions = {},
): ContentRequest {
  const { options } = parseOptions(where, requestSchema, { reference, options: given });
  const { endpoint } = (reference.kind === 'message' ? reference.message : reference).conversation;
  return { endpoint: endpoint.id, reference, options };
}

function failure(status: ContentFailure['status'], code: string): ContentFailure {
  return Object.freeze({ status, code });
}

export const NO_ENDPOINT = failure('not_found', 'endpoint_not_found');
export const NOT_ACTIVE = failure('failed', 'endpoint_not_active');
const UNSUPPORTED = failure('unsupported', 'content_resolution_unsupported');
const EXPIRED = failure('expired', 'generation_lease_expired');
const ABORTED = failure('expired', 'aborted');

/** `turn.resolveContent`, which reaches only the turn's own endpoint. */
export function resolverFor(
  { endpoint, lookups }: { endpoint: EndpointRef; lookups: Pick<Lookups, 'resolve'> },
  turn: { readonly signal: AbortSignal },
): ResolveContent {
  return (async (reference, options) => {
    const request = toContentRequest('turn.resolveContent', reference, options);
    return request.endpoint === endpoint.id ? lookups.resolve(request, turn.signal) : NO_ENDPOINT;
  }) as ResolveContent;
}

export function createLookups(account: LookupsOptions): Lookups {
  const { redact } = account;
  const conditions = createConditions();
  const running = new Set<(outcome: ContentFailure) => void>();
  let hasExpired = false;

  async function resolve(
    request: ContentRequest,
    turnSignal?: AbortSignal,
  ): Promise<ContentResult> {
    const { signal: given, ...budgets } = request.options;
    if (hasExpired || turnSignal?.aborted) return EXPIRED;
    if (given?.aborted) return ABORTED;
    if (!account.isActive()) return NOT_ACTIVE;
    const port = account.port();
    if (typeof port?.resolve !== 'function') return UNSUPPORTED;

    const controller = new AbortController();
    const { signal } = controller;
    let end!: (outcome: ContentFailure) => void;
    const ended = new Promise<ContentFailure>((settle) => (end = settle));
    const abort = (): void => end(ABORTED);
    const expire = (): void => end(EXPIRED);
    given?.addEventListener('abort', abort);
    turnSignal?.addEventListener('abort', expire);
    running.add(end);

    async function ask(reference: ContentReference): Promise<unknown> {
      if (signal.aborted || given?.aborted || turnSignal?.aborted || hasExpired) return ABORTED;
      try {
        return await port!.resolve(reference, { ...budgets, signal });
      } catch (error) {
        return { status: 'failed', ...toFault(error, (text) => cleanText(text, redact)) };
      }
    }

    try {
      return await account.within(LOOKUP_TIMEOUT_MS, () =>
        Promise.race([ended, shapeContent(request.reference, budgets, { ask, redact })]),
      );
    } catch (error) {
      return { status: 'failed', ...toFault(error, (text) => cleanText(text, redact)) };
    } finally {
      controller.abort();
      given?.removeEventListener('abort', abort);
      turnSignal?.removeEventListener('abort', expire);
      running.delete(end);
      conditions.check();
    }
  }

  return {
    resolve,
    whenEnded: () => conditions.until(() => running.size === 0),
    expire() {
      hasExpired = true;
      for (const end of running) end(EXPIRED);
    },
  };
}
