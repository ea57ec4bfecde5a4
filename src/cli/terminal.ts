import { constants } from 'node:os';

const NPM_REPEAT_MS = 500;

/** Control characters, and the marks that reorder or break a line without being one. */
const CONTROL = /[\p{Cc}\u202a-\u202e\u2066-\u2069\u2028\u2029]/gu;

/** Escapes the characters with which untrusted text could forge a line or control the terminal. */
export function printable(text: string): string {
  return text.replace(CONTROL, (control) =>
    control === '\n' ? '\\n' : `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Exits once output has been written, whatever timers or sockets a user's module left open. */
export async function exit(code: number): Promise<never> {
  const streams = [process.stdout, process.stderr];
  await Promise.all(streams.map((stream) => new Promise((done) => stream.write('', done))));
  process.exit(code);
}

/** Resolves at the first SIGINT or SIGTERM. A second one ends the process at once. */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    // npm forwards a signal that the whole process group got, so under npx one Ctrl-C comes twice.
    const repeatMs = /\bhawser\b/.test(process.env.npm_lifecycle_script ?? '') ? NPM_REPEAT_MS : 0;
    let firstAt: number | undefined;
    for (const signal of ['SIGINT', 'SIGTERM'] as const) {
      process.on(signal, () => {
        if (firstAt === undefined) firstAt = performance.now();
        else if (performance.now() - firstAt >= repeatMs)
          process.exit(128 + constants.signals[signal]);
        resolve(signal);
      });
    }
  });
}
