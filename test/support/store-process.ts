import { describe } from 'vitest';
import { startChild } from './child.ts';
import { findNode, skipWithout } from './programs.ts';

/** A suite for each SQLite driver, given the Node that uses it and the package that it needs, if any. */
export function describeDrivers(suite: (node: string, driver: string | undefined) => void) {
  for (const [major, driver] of [
    [20, '@photostructure/sqlite'],
    [24, undefined],
  ] as const) {
    const title = `with ${driver ?? 'node:sqlite'}`;
    const node = findNode(major);
    const install = `micromamba create -y -p .tools/node${major} -c conda-forge nodejs=${major}`;
    if (node) describe(title, () => suite(node, driver));
    else skipWithout(`Node ${major}`, title, install);
  }
}

const PROGRAM = `
  import fs from 'node:fs';
  import { createInterface } from 'node:readline';
  import { sqliteStore } from 'hawser/sqlite';
  const path = process.argv[1];
  const store = sqliteStore({ path });
  const queue = store.ingressQueue({ channel: 'test' });
  for await (const line of createInterface({ input: process.stdin })) {
    const [number, code] = JSON.parse(line);
    const outcome = await eval('(async () => {' + code + '})()').then(
      (value) => ({ value }),
      ({ code, message }) => ({ error: { code, message } }),
    );
    console.log(number + '> ' + JSON.stringify(outcome) + ' <' + number);
  }`;

/** A process with a SQLite store. `command` is Node, after any program that is to run it. */
export function startStoreProcess(command: string | string[], path: string, env = {}) {
  const [program, ...args] = [command].flat();
  const nodeArgs = ['--input-type=module', '--eval', PROGRAM, path];
  const child = startChild(program, [...args, ...nodeArgs], { env });
  let count = 0;

  /** Runs the body of an async function, which can use `store`, `queue`, `path` and `fs`. */
  async function run(code: string) {
    const number = ++count;
    child.process.stdin.write(`${JSON.stringify([number, code])}\n`);
    await child.printed(` <${number}\n`);
    const outcome = new RegExp(`^${number}> (.*) <`, 'm').exec(child.output.stdout)![1];
    const { value, error } = JSON.parse(outcome);
    if (error) throw Object.assign(new Error(error.message), error);
    return value;
  }

  return {
    ...child,
    run,
    acquire: () => run('await store.acquire()'),
    enqueue: (id: string) => run(`await queue.enqueue(${JSON.stringify(id)}, {})`),
    ids: () => run('return (await queue.listUnfinished()).map(({ id }) => id)'),
  };
}
