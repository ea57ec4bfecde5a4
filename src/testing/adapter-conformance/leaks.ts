import assert from 'node:assert/strict';
import { AsyncLocalStorage, createHook } from 'node:async_hooks';
import { eventually, type AdapterSubject } from './subject.ts';

/** Node's names for what can keep a process alive. */
const HANDLES: Readonly<Record<string, string>> = {
  Timeout: 'a timer',
  TCPWRAP: 'a socket',
  PIPEWRAP: 'a pipe',
  UDPWRAP: 'a UDP socket',
  TCPSERVERWRAP: 'a listening server',
  PIPESERVERWRAP: 'a listening server',
  PROCESSWRAP: 'a child process',
  FSEVENTWRAP: 'a file watcher',
};

/**
 * Runs `work`, and fails if anything that it opened would then keep the process alive. Handles are
 * traced to their cause, so those of the test runner and of a server in this process do not count.
 */
export async function expectNoLeaks(
  subject: AdapterSubject,
  work: (subject: AdapterSubject) => Promise<void>,
): Promise<void> {
  const isOurs = new AsyncLocalStorage<boolean>();
  const opened = new Map<number, { kind: string; handle: { hasRef?(): boolean } }>();
  const tracer = createHook({
    init(id, type, _trigger, handle) {
      const kind = HANDLES[type];
      if (kind && isOurs.getStore()) opened.set(id, { kind, handle });
    },
    destroy: (id) => void opened.delete(id),
  }).enable();
  const left = (): string[] =>
    [...opened.values()].filter(({ handle }) => handle.hasRef?.()).map(({ kind }) => kind);
  const post = (text: string): unknown => isOurs.run(false, () => subject.post?.(text));

  try {
    await isOurs.run(true, () => work({ ...subject, post: subject.post && post }));
    const isClean = await eventually(subject, () => left().length === 0);
    assert.ok(isClean, `Left open after stop: ${[...new Set(left())].join(', ')}.`);
  } finally {
    tracer.disable();
    isOurs.disable();
  }
}
