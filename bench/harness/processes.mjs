import { fork } from 'node:child_process';

/** Resolves with the exit code once `child` is gone, which an abort of `signal` hastens. */
export async function ended(child, signal) {
  // A child that failed to start has no id, and a signal to id 0 would reach this whole group.
  const kill = () => child.pid && child.kill('SIGKILL');
  signal.addEventListener('abort', kill);
  if (signal.aborted) kill();
  const code = await new Promise((resolve, reject) =>
    child.on('close', resolve).on('error', reject),
  ).finally(() => signal.removeEventListener('abort', kill));
  signal.throwIfAborted();
  return code;
}

/** Runs a module of `contestants/` in a fresh process, and gives what it returned. */
export async function runFresh(module, settings, { signal, onProgress, profile }) {
  const preload = new URL('profile-threads.mjs', import.meta.url).href;
  const profiling = profile ? ['--cpu-prof', `--cpu-prof-dir=${profile}`, '--import', preload] : [];
  const child = fork(new URL('child.mjs', import.meta.url), [module, JSON.stringify(settings)], {
    execArgv: ['--expose-gc', ...profiling],
    // Standard output is kept for the results.
    stdio: ['ignore', 2, 2, 'ipc'],
  });
  let result;
  child.on('message', (message) => {
    if (message.progress) onProgress?.(message.progress);
    else ({ result } = message);
  });
  const code = await ended(child, signal);
  if (code === 0 && result) return result;
  throw new Error(`its process ended with ${child.signalCode ?? `code ${code}`}; see above`);
}
