import { fork } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { HawserError } from '../../../core/errors.ts';
import type { Replayed } from './replay.ts';

export interface ReplayRequest {
  readonly specifier: string;
  readonly name: string;
  /** Given if the tests may import from it. */
  readonly samplesFile: string | undefined;
  readonly bodies: readonly string[];
}

const TIMEOUT_MS = 300_000;

/** Replays tests in a new process, on another date and in another time zone. */
export async function replayElsewhere(request: ReplayRequest): Promise<Replayed[]> {
  const TZ = new Date().getTimezoneOffset() === -345 ? 'UTC' : 'Asia/Kathmandu';
  const child = fork(new URL('replay-process.js', import.meta.url), {
    env: { ...process.env, TZ },
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    timeout: TIMEOUT_MS,
  });
  const stderr = text(child.stderr!);
  const replayed = await new Promise<Replayed[] | undefined>((resolve, reject) => {
    child.on('message', (message) => Array.isArray(message) && resolve(message as Replayed[]));
    child.on('close', () => resolve(undefined)).on('error', reject);
    child.send(request);
  });
  if (replayed) return replayed;
  const problem = /^\w*Error.*/m.exec(await stderr)?.[0] ?? 'it ended without an answer';
  throw new HawserError(
    'module_failed',
    `Loading ${request.specifier} in a second process failed: ${problem}`,
    'Export the machine from a module that starts nothing when it is imported.',
  );
}
