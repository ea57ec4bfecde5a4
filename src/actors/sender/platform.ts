/** Makes a message adapter's platform calls, with its hooks around them. */
import { codeOf, messageOf, PlatformMessageNotDispatchedError } from '../../core/errors.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { ChannelMessageAdapter, MessageReceipt, PartContent } from '../../core/outbound.ts';
import type { PlaceContext, ReconcileContext, Reconciliation } from '../../core/outbound.ts';
import type { SendContext, SendLifecycle, SendResult } from '../../core/outbound.ts';
import type { EchoTable } from '../../messages/echo.ts';
import { withUploads } from '../../messages/files.ts';
import { idempotencyKeyOf, type Action, type Intent, type Part } from '../../messages/intent.ts';
import { createMessageReceiptFromOutboundResults } from '../../messages/receipt.ts';

/** One account on one platform. It holds the credentials, so it stays in closures. */
export interface Platform {
  adapter: ChannelMessageAdapter;
  cfg: unknown;
  channel: string;
  accountId: string;
  echo: EchoTable;
  now(): number;
  readFile(id: string): Promise<Uint8Array | undefined>;
}

/** One part of one intent. */
export interface Call {
  platform: Platform;
  intent: Intent;
  position: number;
  /** Runs a hook that only observes. It never rejects. */
  observe(hook: string, run: () => unknown): Promise<void>;
}

export type AttemptContext = Parameters<NonNullable<SendLifecycle['beforeSendAttempt']>>[0];
export type CallOptions = Pick<SendContext, 'plain' | 'isRepeat'> & { signal: AbortSignal };
type Place = Pick<Intent, 'to' | 'threadId' | 'conversation' | 'silent'>;

const ACTIONS = new Set<Part['kind']>(['edit', 'delete', 'react', 'dismiss', 'removeButtons']);

export function isPost(part: Part): part is PartContent {
  return !ACTIONS.has(part.kind);
}

export function canMake(adapter: ChannelMessageAdapter, { kind }: Pick<Part, 'kind'>): boolean {
  if (kind === 'edit' || kind === 'delete') return adapter[kind] !== undefined;
  if (kind === 'removeButtons') return adapter.buttons?.remove !== undefined;
  if (kind === 'react' || kind === 'dismiss') return adapter.actions?.[kind] !== undefined;
  return adapter.send[kind] !== undefined;
}

export function placeContext(
  { cfg, accountId }: Platform,
  { to, threadId, conversation }: Place,
): PlaceContext {
  return { cfg, accountId, to, threadId, conversation };
}

function contentOf({ intent, position }: Call): PartContent {
  const { index: _, ...content } = intent.parts[position] as PartContent & { index: number };
  return content;
}

export function attemptContext(call: Call): AttemptContext {
  const { platform, intent, position } = call;
  const content = contentOf(call);
  const idempotencyKey = idempotencyKeyOf(intent, position);
  const { silent, interactionId, mediaTypes } = intent;
  const context: AttemptContext = {
    ...placeContext(platform, intent),
    idempotencyKey,
    silent,
    ...content,
  };
  if (interactionId !== undefined) context.interactionId = interactionId;
  if (intent.isDraft) context.isDraft = true;
  if (mediaTypes) context.mediaTypes = mediaTypes;
  return context;
}

function recordEcho(
  { platform, intent }: Call,
  ids: { messageId?: string; sourceId?: string },
): void {
  const { echo, channel, accountId } = platform;
  echo.record({ channel, accountId, conversationId: intent.to, ...ids });
}

/** Records a part's idempotency key before its call, so that its echo is recognised. */
export function expectEcho(call: Call): void {
  recordEcho(call, { sourceId: idempotencyKeyOf(call.intent, call.position) });
}

/** Keeps what identifies the message. A platform's raw answer may hold anything, and is not stored. */
function toReceipt(call: Call, given: MessageReceipt | undefined): MessageReceipt {
  const { kind, replyToId, threadId } = attemptContext(call);
  const receipt = createMessageReceiptFromOutboundResults({
    results: [{ receipt: given }],
    kind: kind === 'payload' ? 'unknown' : kind,
    threadId,
    replyToId,
    sentAt: Number(given?.sentAt ?? call.platform.now()),
  });
  for (const messageId of receipt.platformMessageIds) recordEcho(call, { messageId });
  return receipt;
}

/** Whatever this hook throws, the request has not been made. */
async function prepareAttempt({ platform }: Call, context: AttemptContext): Promise<unknown> {
  try {
    return await platform.adapter.send.lifecycle?.beforeSendAttempt?.(context);
  } catch (cause) {
    throw codeOf(cause) === 'message_rejected'
      ? cause
      : new PlatformMessageNotDispatchedError(messageOf(cause), { cause });
  }
}

/** A failure of the store has sent nothing, so the part is tried again. */
export function lookUp<Found>(what: string, reading: Promise<Found>): Promise<Found> {
  return reading.catch((cause: unknown) => {
    throw new PlatformMessageNotDispatchedError(`${what} could not be looked up.`, { cause });
  });
}

/** An address that the application wrote may imitate a placeholder, so only the intent's own files are read. */
async function readUpload({ platform, intent }: Call, id: string): Promise<Uint8Array | undefined> {
  if (!intent.fileIds!.includes(id)) return undefined;
  const bytes = await lookUp('Its file', platform.readFile(id));
  if (bytes) return bytes;
  throw new PlatformMessageRejectedError('Its file is no longer in the store. Send it again.');
}

/** Posts one part. There is no receipt if the adapter chose not to send. `beforeDispatch` may throw to prevent the call. */
export async function post(
  call: Call,
  options: CallOptions,
  beforeDispatch: () => Promise<void> | undefined,
): Promise<{ receipt: MessageReceipt | undefined; attemptToken: unknown }> {
  const { send } = call.platform.adapter;
  const { lifecycle } = send;
  const context: AttemptContext = { ...attemptContext(call), ...options };
  if (call.intent.fileIds)
    Object.assign(context, await withUploads(contentOf(call), (id) => readUpload(call, id)));
  if (lifecycle) context.attemptToken = await prepareAttempt(call, context);
  options.signal.throwIfAborted();
  const veto = beforeDispatch();
  if (veto) await veto;

  // Before the call, because the echo can arrive before the answer.
  expectEcho(call);
  let result: SendResult;
  try {
    result = await send[context.kind]!(context as never);
  } catch (error) {
    if (lifecycle)
      void call.observe('afterSendFailure', () =>
        lifecycle.afterSendFailure?.({ ...context, error }),
      );
    throw error;
  }
  const { attemptToken } = context;
  if (result?.outcome === 'not_sent') return { receipt: undefined, attemptToken };
  const receipt = toReceipt(call, result?.receipt);
  // Not awaited: a slow hook must not run an accepted call into its deadline.
  if (lifecycle)
    void call.observe('afterSendSuccess', () =>
      lifecycle.afterSendSuccess?.({ ...context, result }),
    );
  return { receipt, attemptToken };
}

/** Changes a message. The receipt names that message. */
export async function act(
  platform: Platform,
  place: Place,
  action: Action,
  options: CallOptions,
): Promise<MessageReceipt> {
  const { adapter } = platform;
  const messageId = action.messageId!;
  const context = { ...placeContext(platform, place), ...options, messageId };
  if (action.kind === 'edit') {
    const { text, formatting, buttons } = action;
    await adapter.edit!({ ...context, text, formatting, buttons, silent: place.silent });
  } else if (action.kind === 'delete') await adapter.delete!(context);
  else if (action.kind === 'dismiss') await adapter.actions!.dismiss!(context);
  else if (action.kind === 'react')
    await adapter.actions!.react!({ ...context, emoji: action.emoji });
  else await adapter.buttons!.remove!({ ...context, part: action.part });
  const kind = action.kind === 'edit' ? 'text' : 'unknown';
  return createMessageReceiptFromOutboundResults({
    results: [{ messageId }],
    kind,
    threadId: place.threadId,
    sentAt: platform.now(),
  });
}

export async function reconcile(
  call: Call,
  asked: Pick<ReconcileContext, 'queueId' | 'platformSendStartedAt' | 'elapsedMs' | 'signal'>,
): Promise<Reconciliation> {
  const { adapter, cfg, channel, accountId } = call.platform;
  const { to, threadId, replyToId, idempotencyKey } = attemptContext(call);
  const message = { part: contentOf(call), to, threadId, replyToId, idempotencyKey };
  const context = { ...asked, cfg, channel, accountId, ...message };
  const answer = await adapter.durableFinal!.reconcileUnknownSend!(context);
  return answer.status === 'sent'
    ? { status: 'sent', receipt: toReceipt(call, answer.receipt) }
    : answer;
}
