/**
 * A process loses all its locks on a file when it closes any descriptor of that file, as when a
 * handler copies the data folder. Another bot could then start, and any program that opened the
 * store would believe itself the last user and delete the log. So a child process, the lock
 * process, holds the owner's lock and an idle connection to the store. It ends as soon as its
 * parent does.
 */
import { spawn } from 'node:child_process';
import { devNull } from 'node:os';
import { JS_RUNTIME } from '../../core/js-runtime.ts';
import { driver } from './driver.ts';
import { lockPath, lockStatements } from './open.ts';

export interface LockProcess {
  /** Takes the owner's lock, if it is not held already. Resolves to the lock file's `fileIdentity`. */
  lock(): Promise<string>;
  readonly isAlive: boolean;
  end(): Promise<void>;
}

type Reply = { locked: string } | { message: string; errcode: number | undefined };

/** How soon a removed lock file is created and locked again, even while the parent is frozen. */
export const RELOCK_MS = 250;

/** The lock process's source. It is a string so that it survives bundling. */
const PROGRAM = `
  const [driver, path, lockPath, lockStatements] = process.argv.slice(-4);
  process.title = 'hawser-lock';
  // A signal to the whole group must leave the locks in force until the parent has stopped.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGUSR2']) process.on(signal, () => {});
  const load = process.getBuiltinModule('node:module').createRequire(path);
  const { DatabaseSync } = load(driver);
  // By the identity of their files. Each stays held, or a process that waits on it would get it.
  const locks = new Map();
  let store, log;

  function identify(file) {
    const stats = load('node:fs').statSync(file, { bigint: true, throwIfNoEntry: false });
    return stats && stats.dev + ':' + stats.ino;
  }

  function open(file, statements) {
    const db = new DatabaseSync(file);
    try {
      db.exec(statements);
      return db;
    } catch (error) {
      db.close();
      throw error;
    }
  }

  function takeLock() {
    try {
      store ??= open(path, 'PRAGMA busy_timeout = 5000; PRAGMA fullfsync = ON; PRAGMA schema_version');
      log ??= identify(path + '-wal');
      for (;;) {
        const locked = identify(lockPath);
        if (locks.has(locked)) return { locked };
        if (locked) locks.set(locked, open(lockPath, lockStatements));
        else new DatabaseSync(lockPath).close();
      }
    } catch ({ message, errcode }) {
      return { message, errcode };
    }
  }

  process.on('message', () => process.send(takeLock(), () => {}));
  setInterval(() => locks.size > 0 && takeLock(), ${RELOCK_MS});
  process.on('disconnect', () => {
    try {
      // The parent died before it could save a log that has been removed. Closing checkpoints it.
      if (locks.size > 0 && identify(path + '-wal') !== log) store.close();
    } finally {
      // Bun's exit closes every database, which would delete a log that may be all that is left.
      if (process.versions.bun) process.kill(process.pid, 'SIGKILL');
      process.exit();
    }
  });
  if (!process.connected) process.exit();`;

/** The arguments with which each runtime runs a string, and reads none of the application's settings. */
const EVAL_ARGUMENTS = {
  node: ['--no-warnings', '--eval'],
  bun: [`--config=${devNull}`, '--no-env-file', '--no-install', '--eval'],
  deno: ['eval', '--no-config', '--no-lock', '--no-npm', '--quiet'],
};

/** These make Electron, and an executable that Bun compiled, run a script as the plain runtime would. */
const AS_PLAIN_RUNTIME = { ELECTRON_RUN_AS_NODE: '1', BUN_BE_BUN: '1', BUN_OPTIONS: '' };

function isSingleExecutable(): boolean {
  if (JS_RUNTIME === 'node') return process.getBuiltinModule('node:sea').isSea();
  return Object(globalThis).Deno?.build.standalone === true;
}

/** `lock` rejects with an error that has SQLite's `errcode`, unless the lock process itself has failed. */
export function startLockProcess(path: string): LockProcess {
  // A single executable's `execPath` is the application, which would start itself without end.
  if (isSingleExecutable()) throw new Error('a single executable cannot run another script');
  const settings = [driver().specifier, path, lockPath(path), lockStatements()];
  // The application's preloads are left out, except under Yarn PnP, whose loader finds the driver.
  const NODE_OPTIONS = process.versions.pnp ? process.env.NODE_OPTIONS : '';
  const child = spawn(process.execPath, [...EVAL_ARGUMENTS[JS_RUNTIME], PROGRAM, ...settings], {
    env: { ...process.env, NODE_OPTIONS, ...AS_PLAIN_RUNTIME },
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    windowsHide: true,
  });
  // On Deno, the methods of a child that could not be started throw.
  const hasStarted = child.pid !== undefined;
  let failure: Error | undefined;
  let onReply: (reply: Reply | Error) => void = () => {};
  child.on('message', (reply: Reply) => onReply(reply));
  const ended = new Promise<void>((resolve) => {
    function end(error: Error): void {
      onReply((failure ??= error));
      resolve();
    }
    child.on('error', end);
    child.on('exit', (code, signal) => end(new Error(`it ended with ${signal ?? code}`)));
  });

  return {
    get isAlive() {
      return !failure;
    },
    async lock() {
      // The child keeps this process alive only until it replies.
      if (hasStarted) child.ref();
      const reply = await new Promise<Reply | Error>((resolve) => {
        onReply = resolve;
        if (failure) resolve(failure);
        else if (hasStarted && child.connected) child.send('lock');
      });
      if (hasStarted) child.unref();
      // Bun's channel has no `unref`, and follows the child's.
      child.channel?.unref?.();
      if ('locked' in reply) return reply.locked;
      throw Object.assign(new Error(reply.message), reply);
    },
    async end() {
      if (hasStarted) {
        child.ref();
        child.kill('SIGKILL');
      }
      await ended;
    },
  };
}
