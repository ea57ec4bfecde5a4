import { createHash } from 'node:crypto';
import { HawserError, messageOf } from '../../core/errors.ts';
import { toStoredJson } from '../../core/json.ts';
import { OptionsError } from '../../core/options.ts';
import { checkName, MAX_STEPS, overLimit } from './limits.ts';
import { fixedBurstOf } from './progress.ts';
import type { TurnScope } from './scope.ts';
import type { StepContext } from './types.ts';

/** How long a turn that has failed waits for its other steps, so that the rerun need not pay for them. */
const GRACE_MS = 5000;

const WHERE = 'turn.step';

/** Whatever would follow a step of a turn that has ended must not run. */
const never = <T>(): Promise<T> => new Promise(() => {});

/** The result is wrapped, so that `undefined` stays what it is. */
function toStepJson(name: string, result: unknown): string {
  try {
    return toStoredJson(`The result of the step ${JSON.stringify(name)}`, { result });
  } catch (cause) {
    // Each retry would pay for the work again, and fail in the same way.
    throw HawserError.from({ code: 'step_not_stored', message: messageOf(cause) });
  }
}

/** `turn.step`. */
export class Steps {
  readonly #scope: TurnScope;
  readonly #hasStored: boolean;
  readonly #names = new Set<string>();
  readonly #running = new Set<Promise<unknown>>();
  #signal: AbortSignal | undefined;

  constructor(scope: TurnScope) {
    this.#scope = scope;
    this.#hasStored = fixedBurstOf(scope.claim.progress) !== undefined;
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
    const json = stored ?? (await this.#perform(name, work));
    running.keepAlive();
    return (JSON.parse(json) as { result?: unknown }).result;
  }

  async #perform(name: string, work: (step: StepContext) => unknown): Promise<string> {
    const { origin, output, running } = this.#scope;
    const signal = (this.#signal ??= output.signal());
    signal.throwIfAborted();
    // As JSON, since UTF-8 would make all lone surrogates alike.
    const hash = createHash('sha256').update(JSON.stringify(name)).digest('hex').slice(0, 32);
    const json = toStepJson(name, await work({ key: `${origin.key}-${hash}`, signal }));
    if (await running.storeStep(name, json)) return json;
    throw new HawserError(
      'turn_over',
      'This turn has ended or lost its claim, so the step was not stored.',
      'Return when turn.signal fires.',
    );
  }
}
