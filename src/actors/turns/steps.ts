import { createHash } from 'node:crypto';
import { HawserError, messageOf } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import { OptionsError } from '../../core/options.ts';
import type { Claim } from '../../core/queue.ts';
import { toCheckedJson } from './checked-json.ts';
import { checkName, MAX_STEPS, overLimit } from './limits.ts';
import { readTurnProgress } from './progress.ts';
import type { TurnScope } from './scope.ts';
import type { StepContext } from './types.ts';

/** How long a turn that has failed waits for its other steps, so that the rerun need not pay for them. */
const GRACE_MS = 5000;

const WHERE = 'turn.step';

/** Whatever would follow a step of a turn that has ended must not run. */
const never = <T>(): Promise<T> => new Promise(() => {});

/** The result is wrapped, so that `undefined` stays what it is. */
function toStepJson(name: string, result: unknown, logger: Logger): string {
  try {
    // A `Response` would be `{}`, in which a failed call looks like one that worked.
    return toCheckedJson(WHERE, { result }, logger, ['Response', 'Promise']);
  } catch (cause) {
    // Each retry would pay for the work again, and fail in the same way.
    const problem = `The step ${JSON.stringify(name)} has run, and its result is lost:`;
    throw new HawserError('step_not_stored', problem, messageOf(cause));
  }
}

function countStored({ progress }: Claim): number {
  return progress === undefined ? 0 : (readTurnProgress(progress).steps ?? 0);
}

/** A rerun that takes another path may leave something paid for and unused. */
export function warnOfSkippedSteps({ host, claim }: TurnScope, steps: Steps | undefined): void {
  const count = countStored(claim) - (steps?.replayed ?? 0);
  if (count <= 0) return;
  const about = { id: claim.id, count };
  host.logger.warn('A turn ended without reaching steps that an earlier run had stored', about);
}

/** `turn.step`. */
export class Steps {
  /** How many stored results it has given. */
  replayed = 0;
  readonly #scope: TurnScope;
  readonly #hasStored: boolean;
  readonly #names = new Set<string>();
  readonly #running = new Set<Promise<unknown>>();
  #signal: AbortSignal | undefined;

  constructor(scope: TurnScope) {
    this.#scope = scope;
    this.#hasStored = countStored(scope.claim) > 0;
  }

  step<Result>(name: string, work: (step: StepContext) => Result): Promise<Awaited<Result>> {
    const { output } = this.#scope;
    if (!output.accepts('step')) return never();
    checkName(WHERE, name);
    if (typeof work !== 'function')
      throw new OptionsError(`${WHERE} takes a function, so that a rerun can skip the call.`);
    if (this.#names.has(name)) {
      throw new OptionsError(
        `${WHERE}: this turn already has a step ${JSON.stringify(name)}. Give each its own name, such as with a loop's index.`,
      );
    }
    if (this.#names.size === MAX_STEPS) {
      throw overLimit(
        `${WHERE}: a turn can have at most ${MAX_STEPS} steps.`,
        'Dispatch an event to do the rest in another turn.',
      );
    }
    this.#names.add(name);
    const running = this.#run(name, work) as Promise<Awaited<Result>>;
    const forget = (): boolean => this.#running.delete(running);
    this.#running.add(running);
    running.then(forget, forget);
    return output.track(running, never());
  }

  /** Resolves when the steps that are running have ended, or have had their grace. It never rejects. */
  async whenEnded(): Promise<void> {
    if (this.#running.size === 0) return;
    const ended = Promise.allSettled(this.#running);
    await this.#scope.host.within(GRACE_MS, () => ended).catch(() => {});
  }

  async #run(name: string, work: (step: StepContext) => unknown): Promise<unknown> {
    const { host, claim, running } = this.#scope;
    const stored = this.#hasStored ? await host.inbox.step({ id: claim.id, name }) : undefined;
    if (stored !== undefined) this.replayed += 1;
    const json = stored ?? (await this.#perform(name, work));
    running.keepAlive();
    return (JSON.parse(json) as { result?: unknown }).result;
  }

  async #perform(name: string, work: (step: StepContext) => unknown): Promise<string> {
    const { host, origin, output, running } = this.#scope;
    const signal = (this.#signal ??= output.signal());
    signal.throwIfAborted();
    // As JSON, since UTF-8 would make all lone surrogates alike.
    const hash = createHash('sha256').update(JSON.stringify(name)).digest('hex').slice(0, 32);
    const result = await work({ key: `${origin.key}-${hash}`, signal });
    const json = toStepJson(name, result, host.logger);
    if (await running.storeStep(name, json)) return json;
    throw new HawserError(
      'turn_over',
      'This turn has ended or lost its claim, so the step was not stored.',
      'Return when turn.signal fires.',
    );
  }
}
