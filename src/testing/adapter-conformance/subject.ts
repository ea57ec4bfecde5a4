import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import type { AdapterInstance, Hearing } from '../../core/adapter.ts';

const POLL_MS = 5;
/** The pause between two polls counts for no more than this, since an adapter can do nothing while the process stalls. */
const MAX_PAUSE_MS = 100;

/** One of the bot's messages, as a user sees it now. */
export interface ShownMessage {
  text: string;
  /** The labels of its buttons. */
  buttons?: readonly string[] | undefined;
  files?: readonly Uint8Array[] | undefined;
  /** How many reactions it has. */
  reactions?: number | undefined;
}

/** An adapter, and the server that stands in for its platform. */
export interface AdapterSubject {
  /** Configured for one endpoint, on a server that the test has started. */
  adapter: AdapterInstance;
  /** Makes the platform deliver a new message from someone else. Only `inbound` adapters need it. */
  post?: ((text: string) => unknown) | undefined;
  /**
   * Makes the platform deliver someone's press on the button with this label, under the bot's
   * latest message. Only an adapter that declares `buttons` needs it.
   */
  press?: ((label: string) => unknown) | undefined;
  /**
   * The bot's messages that the platform shows now, oldest first. An adapter that renders Markdown
   * or has link buttons needs it. Without it, changes are only seen to succeed, and no file is sent.
   */
  shown?: (() => readonly ShownMessage[] | Promise<readonly ShownMessage[]>) | undefined;
  /**
   * For each thing that the adapter `hears`, makes someone else do it once in the conversation of `post`.
   * `sample` is the text of an edit or mention, the name of a slash command, or the content of a file.
   */
  cause?: { readonly [Kind in Hearing]?: (sample: string) => unknown } | undefined;
  /** Every credential in `adapter` and `refused`. Empty if the platform has none. */
  secrets: readonly string[];
  /** The same adapter, with credentials that the platform refuses. */
  refused?: AdapterInstance | undefined;
  /** Milliseconds to wait for something that must happen. Default 20,000. */
  timeoutMs?: number | undefined;
  /** Milliseconds to watch for something that must not. Default 200. */
  quietMs?: number | undefined;
}

export type Checks = Record<string, (subject: AdapterSubject) => Promise<void>>;

/** Polls until `holds` is true. Resolves to false at the subject's timeout. */
export async function eventually(
  subject: AdapterSubject,
  holds: () => boolean | Promise<boolean>,
): Promise<boolean> {
  const { timeoutMs = 20_000 } = subject;
  let deadline = performance.now() + timeoutMs;
  while (!(await holds())) {
    const pausedAt = performance.now();
    if (pausedAt > deadline) return false;
    await delay(POLL_MS);
    deadline += Math.max(0, performance.now() - pausedAt - MAX_PAUSE_MS);
  }
  return true;
}

/** Awaits `work`, and fails if it hangs. */
export async function withTimeout(
  subject: AdapterSubject,
  what: string,
  work: unknown,
): Promise<void> {
  let isSettled = false;
  const outcome = Promise.resolve(work).finally(() => (isSettled = true));
  await Promise.race([outcome, eventually(subject, () => isSettled)]);
  assert.ok(isSettled, `${what} never finished.`);
}

/** Posts to an endpoint that should not be listening, and gives it time to misbehave. */
export async function postAndPause(subject: AdapterSubject, text: string): Promise<void> {
  // A platform that calls us is refused, or kept waiting, and either is right.
  void (async () => subject.post?.(text))().catch(() => {});
  await delay(subject.quietMs ?? 200);
}
