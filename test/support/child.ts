import { spawn, type SpawnOptions } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** Starts a program, collects its output, and kills it when the test ends. `env` adds to ours. */
export function startChild(program: string, args: string[], options: SpawnOptions = {}) {
  const process_ = spawn(program, args, {
    cwd: root,
    ...options,
    env: { ...process.env, ...options.env },
    stdio: 'pipe',
  });
  const output = { stdout: '', stderr: '', all: '' };
  const listeners = new Set<() => void>();
  for (const stream of ['stdout', 'stderr'] as const) {
    process_[stream].setEncoding('utf8').on('data', (chunk: string) => {
      output[stream] += chunk;
      output.all += chunk;
      for (const listener of listeners) listener();
    });
  }
  process_.on('error', (error) => (output.all += String(error)));
  const exited = new Promise<{ code: number | null; signal: string | null } & typeof output>(
    (resolve) => process_.on('close', (code, signal) => resolve({ code, signal, ...output })),
  );

  function kill(signal: NodeJS.Signals = 'SIGKILL') {
    process_.kill(signal);
    return exited;
  }

  /** Resolves once either stream has shown `expected`. Rejects if the program ends first. */
  function printed(expected: string | RegExp) {
    return new Promise<void>((resolve, reject) => {
      const check = () => {
        const { all } = output;
        if (typeof expected === 'string' ? !all.includes(expected) : !expected.test(all)) return;
        listeners.delete(check);
        resolve();
      };
      listeners.add(check);
      check();
      void exited.then(() => reject(new Error(`Ended without ${expected}:\n${output.all}`)));
    });
  }

  onTestFinished(() => kill().then(() => {}));
  return { process: process_, output, exited, kill, printed };
}

export function startNode(args: string[], options?: SpawnOptions) {
  return startChild(process.execPath, args, options);
}

/** Runs the built `hawser` command. */
export function startHawser(args: string[], options?: SpawnOptions) {
  return startNode([`${root}dist/cli/main.js`, ...args], options);
}
