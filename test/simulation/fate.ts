/** Makes each call of a handler throw, hang, dawdle or kill the process, as the schedule says. */
import type { Shape } from './thrown.ts';
import type { World } from './world.ts';

export interface HandlerCall {
  number: number;
  outcome: 'running' | 'returned' | 'threw';
  /** What it threw, if that was its fate. */
  threw?: Shape;
  /** It was signalled before it ended. */
  wasSignalled: boolean;
  isAlive(): boolean;
}

/** It calls `meetFate` at the point where a fault would hurt most. */
export type Work = (meetFate: () => Promise<void>) => Promise<void>;

export const never = () => new Promise<never>(() => {});
const aborted = (signal: AbortSignal) =>
  new Promise((resolve) => signal.addEventListener('abort', resolve));

/** Does a run's work, and notes how it ended. `subject` names what it handles in the trace. */
export async function perform(
  world: World,
  run: HandlerCall,
  subject: string,
  signal: AbortSignal,
  work: Work,
) {
  signal.addEventListener('abort', () => (run.wasSignalled ||= run.outcome === 'running'));
  const fate = world.draw('turns') ?? { type: 'ok' };
  world.log(`run ${run.number} handles ${subject}: ${fate.type}`);
  try {
    await work(async () => {
      if (!run.isAlive()) await never();
      if (fate.type === 'crash') world.crash(fate.downMs);
      if (fate.type === 'crash' || fate.type === 'hang') return never();
      if (fate.type !== 'ok' && fate.ms > 0) {
        const heeds = fate.type === 'slow' && fate.heedsSignal;
        await Promise.race([world.sleep(fate.ms), heeds ? aborted(signal) : never()]);
      }
      if (fate.type === 'throw') throw world.thrown((run.threw = world.draw('thrown') ?? 'error'));
    });
    run.outcome = 'returned';
  } catch (error) {
    run.outcome = 'threw';
    world.log(`run ${run.number} throws${run.threw ? '' : `: ${String(error)}`}`);
    throw error;
  }
}
