import { receiptOf, type Progress } from '../../messages/intent.ts';
import type { Hooks } from './hooks.ts';
import { attemptContext, isPost, type Call } from './platform.ts';

/** Once an intent is settled in storage: the adapter's `afterCommit` for each part, then `message_sent` for each payload. */
export async function runAfterHooks(
  hooks: Hooks,
  call: Call,
  progress: Progress,
  attemptTokens: ReadonlyMap<number, unknown>,
): Promise<void> {
  const { platform, intent } = call;
  const { lifecycle } = platform.adapter.send;
  const observers = hooks.observers();

  for (const [position, part] of lifecycle?.afterCommit ? progress.parts.entries() : []) {
    if (part.state !== 'sent' || !isPost(intent.parts[position]!)) continue;
    const context = {
      ...attemptContext({ ...call, position }),
      attemptToken: attemptTokens.get(position),
    };
    await call.observe('afterCommit', () =>
      lifecycle!.afterCommit!({ ...context, result: { receipt: part.receipt } }),
    );
  }

  for (const index of observers.length > 0
    ? new Set(progress.parts.map((part) => part.index))
    : []) {
    const parts = progress.parts.filter((part) => part.index === index);
    const setback = parts.find((part) => 'reason' in part);
    if (!setback && !parts.some(({ state }) => state === 'sent')) continue;
    const event = {
      channel: platform.channel,
      accountId: platform.accountId,
      to: intent.to,
      content: intent.parts
        .map((part) => (part.index === index && 'text' in part ? part.text : ''))
        .join(''),
      success: !setback,
      messageId: receiptOf({ parts }, 0).primaryPlatformMessageId,
      error: setback?.error.message,
    };
    for (const observer of observers) await call.observe('message_sent', () => observer(event));
  }
}
