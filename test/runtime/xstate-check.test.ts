/** Runs a bot under copies of XState whose internals have changed, as a later release's may. */
import { expect, test } from 'vitest';
import { startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';

const BOT = `
  import { createRuntime, defineAdapter } from './dist/index.js';
  import { sqliteStore } from './dist/stores/sqlite/index.js';

  const sent = [];
  let finish;
  const finished = new Promise((resolve) => (finish = resolve));
  const chat = defineAdapter({
    id: 'chat',
    capabilities: ['inbound', 'outbound'],
    create: ({ ingress }) => ({
      open() {
        for (let n = 0; n < 20; n++) void ingress.admit({ id: 'm' + n, conversation: { id: 'a' }, text: '' });
      },
      send({ payload }) {
        if (sent.push(payload.text) === 20) finish();
        return 's' + sent.length;
      },
    }),
  });
  const runtime = createRuntime({
    store: sqliteStore({ path: ':memory:' }),
    adapters: [chat()],
    retryPolicy: { baseMs: 1 },
    logger: { debug() {}, info() {}, warn() {}, error() {} },
    onMessage(message, turn) {
      if (message.id === 'm9' && turn.attempt === 1) throw new Error('A retry needs a timer.');
      turn.state = (turn.state ?? 0) + 1;
      turn.reply(String(turn.state));
    },
  });
  await runtime.start();
  await finished;
  await runtime.stop();
  console.log(sent.join());`;

type Edit = [from: string, to: string];

function runWith(edits: Edit[]) {
  const folder = tempFolder({
    'edit.cjs': `
      const Module = require('node:module');
      const compile = Module.prototype._compile;
      Module.prototype._compile = function (source, file, ...rest) {
        if (file.includes('xstate') && source.includes('function createSystem(')) {
          for (const [from, to] of ${JSON.stringify(edits)}) {
            if (!source.includes(from)) throw new Error('XState no longer has ' + from);
            source = source.replace(from, to);
          }
        }
        return compile.call(this, source, file, ...rest);
      };`,
  });
  return startNode(['--require', `${folder}/edit.cjs`, '--input-type=module', '--eval', BOT])
    .exited;
}

const actionsRunDirectly: Edit = [
  'actorScope.actionExecutor({',
  '((action) => action.exec?.(action.info, action.params))({',
];
const transitionNotCalled: Edit = [
  'this.logic.transition(this._snapshot,',
  '(this.logic.constructor.prototype.transition ?? this.logic.transition).call(this.logic, this._snapshot,',
];
const schedulerFrozen: Edit = ['    scheduler,\n', '    scheduler: Object.freeze(scheduler),\n'];
const ownCancel: Edit[] = [
  ['    scheduler,\n', '    scheduler, cancelTimer: scheduler.cancel,\n'],
  ['actorScope.system.scheduler.cancel(', 'actorScope.system.cancelTimer('],
];

test.each<[string, Edit[], string[]]>([
  ['nothing has changed', [], []],
  ['actions bypass the executor', [actionsRunDirectly], ['memoized charts']],
  ["a machine's own transition is not called", [transitionNotCalled], ['memoized charts']],
  ['the scheduler is read-only', [schedulerFrozen], ['timer table']],
  ['timers are cancelled past the scheduler', ownCancel, ['timer table']],
  ['both have changed', [actionsRunDirectly, schedulerFrozen], ['memoized charts and timer table']],
])('when %s, every message is answered once, with at most one warning', async (_, edits, named) => {
  const { code, stdout, stderr } = await runWith(edits);
  expect({ code, stdout }).toEqual({
    code: 0,
    stdout: `${Array.from({ length: 20 }, (__, n) => n + 1).join()}\n`,
  });
  const warnings = stderr.matchAll(
    /\[HAWSER_PLAIN_XSTATE\] Warning: Hawser's (.*) cannot be used/g,
  );
  expect([...warnings].map(([, what]) => what)).toEqual(named);
});
