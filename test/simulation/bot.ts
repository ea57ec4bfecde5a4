/** The application: a handler that writes down every run, and misbehaves as the schedule says. */
import type { RuntimeOptions } from '../../src/index.ts';
import type { FakeProcess } from '../../src/testing/test-runtime-process.ts';
import type { Oracle, Run } from './oracle.ts';
import { WORD_LENGTH } from './platform.ts';
import type { World } from './world.ts';

type Handlers = Pick<RuntimeOptions<number[]>, 'onMessage'>;

const never = () => new Promise<never>(() => {});
const aborted = (signal: AbortSignal) =>
  new Promise((resolve) => signal.addEventListener('abort', resolve));

export function createBot(world: World, oracle: Oracle, process: FakeProcess): Handlers {
  return {
    async onMessage({ id }, turn) {
      if (!process.isAlive) return never();
      const message = oracle.said.find((each) => each.id === id);
      // Which of its own messages a runtime recognises is not among the promises.
      if (!message) return undefined;

      const fate = world.draw('turns') ?? { type: 'ok' };
      const run: Run = {
        number: oracle.runs.length,
        message,
        words: [],
        outcome: 'running',
        wasSignalled: false,
        isAlive: () => process.isAlive,
      };
      world.log(`run ${run.number} handles ${id}, attempt ${turn.attempt}: ${fate.type}`);
      oracle.turnBegan(run, turn.state ?? []);
      turn.signal.addEventListener('abort', () => (run.wasSignalled ||= run.outcome === 'running'));

      const nextWord = () => {
        run.words.push(`${id}r${run.number}w${run.words.length}`);
        return run.words.at(-1)!.padEnd(WORD_LENGTH, '_');
      };
      turn.state = [...(turn.state ?? []), run.number];
      for (const length of message.replies) turn.reply(Array.from({ length }, nextWord).join(' '));

      if (fate.type === 'crash') world.crash(fate.downMs);
      if (fate.type === 'crash' || fate.type === 'hang') return never();
      if (fate.type !== 'ok' && fate.ms > 0) {
        const heeds = fate.type === 'slow' && fate.heedsSignal;
        await Promise.race([world.sleep(fate.ms), heeds ? aborted(turn.signal) : never()]);
      }
      run.outcome = fate.type === 'throw' ? 'threw' : 'returned';
      if (fate.type === 'throw') throw new Error('The handler failed.');
      return undefined;
    },
  };
}
