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

/** What a process needs to start and find its modules. */
const ESSENTIAL = /^(PATH|SYSTEMROOT|TE?MP|TMPDIR|(NODE|JITI|DENO|BUN)_(?!.*(TOKEN|KEY)).*)$/i;

/** Replays tests in a new process, with another date, time zone, locale and environment. */
export async function replayElsewhere(request: ReplayRequest): Promise<Replayed[]> {
  const { locale } = new Intl.DateTimeFormat().resolvedOptions();
  const changed = {
    // On the other side of midnight UTC, and by no whole number of hours.
    TZ: new Date(0).getTimezoneOffset() > 0 ? 'Asia/Kathmandu' : 'America/St_Johns',
    LC_ALL: locale.startsWith('de') ? 'en_US.UTF-8' : 'de_DE.UTF-8',
    NODE_ENV: 'test',
  };
  const essential = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => ESSENTIAL.test(name)),
  );
  // A module may refuse to load without its variables.
  return replayWith({ ...essential, ...changed }, request).catch(() =>
    replayWith({ ...process.env, ...changed }, request),
  );
}

async function replayWith(env: NodeJS.ProcessEnv, request: ReplayRequest): Promise<Replayed[]> {
  const child = fork(new URL('replay-process.js', import.meta.url), {
    env,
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
