import { startNode } from './child.ts';

export interface BotScript {
  /** A SQLite path, or the options of a PostgreSQL store. */
  store: string | { url: string; schema: string; leaseMs?: number };
  /** The source of more options for `createRuntime`, such as `onMessage`. */
  options: string;
  /** The source of what runs after the start. It can use `say`, `queue`, `drained` and `runtime`. */
  main?: string;
  nodeArgs?: string[];
}

/** Runs a bot in a process of its own. Each message is a conversation, and `drained` prints the dead letters. */
export function startScriptedBot({ store, options, main = '', nodeArgs = [] }: BotScript) {
  const script = `
    import * as fs from 'node:fs';
    import { setTimeout as sleep } from 'node:timers/promises';
    import { createRuntime, defineAdapter } from 'hawser';
    const given = ${JSON.stringify(store)};
    const store = typeof given === 'string'
      ? (await import('hawser/sqlite')).sqliteStore({ path: given })
      : (await import('hawser/postgres')).postgresStore(given);
    let ingress;
    const source = defineAdapter({
      id: 'source',
      capabilities: ['inbound'],
      create: (context) => (({ ingress } = context), {}),
    });
    const say = (id, text = id, to = id) => ingress.admit({ id, conversation: { id: to }, text });
    const print = (line) => fs.writeSync(1, line + '\\n');
    const forEver = () => new Promise(() => {});
    const queue = store.ingressQueue({ channel: 'source' });
    async function drained(backlog = 0) {
      while ((await queue.rows.count({})).backlog > backlog) await sleep(20);
      print('dead: [' + (await queue.listFailed()).map(({ id }) => id).join() + ']');
    }
    const runtime = createRuntime({ store, adapters: [source()], ${options} });
    setInterval(() => {}, 1000);
    await runtime.start();
    print('started');
    ${main}`;
  return startNode([...nodeArgs, '--input-type=module', '--eval', script]);
}
