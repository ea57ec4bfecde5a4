import type { LinkStatus } from '../../core/connection/report.ts';
import { HawserError, messageOf } from '../../core/errors.ts';
import type { Fault } from '../../core/reports.ts';
import { createConditions } from '../conditions.ts';
import type { AccountReport } from '../report-log.ts';
import type { AccountStatus } from './status.ts';

/** What a generation waits for. The first two reject with the original error, if the account fails. */
export interface AccountPhases {
  whenCreated(): Promise<void>;
  /** Settles when the first attempt has ended. */
  whenConnected(): Promise<void>;
  /** An event is waiting at its gate. */
  whenHolding(): Promise<void>;
  /** No turn, send or lookup of its own is left. */
  whenDrained(): Promise<void>;
  whenEnded(): Promise<void>;
  throwIfFailed(): void;
}

/** Tracks what one account's status shows, and the phases that its generation waits for. */
export interface StatusTracker {
  readonly phases: AccountPhases;
  note: (report: LinkStatus | { type: 'endpoint.gap' }) => void;
  noteCreated(): void;
  noteHolding: () => void;
  noteStartFailure: (error: unknown) => void;
  noteFailure(error: unknown, fault: Fault): void;
  noteDrained(): void;
  noteEnded(): void;
  show: (isShown: boolean) => void;
  /** Whether to announce a gap once the link is open and shown. */
  expectGap(isExpected: boolean): void;
  state(): AccountStatus['state'];
  status(): Pick<AccountStatus, 'state' | 'error' | 'retries' | 'nextRetryAt'>;
}

export function createStatusTracker(
  id: string,
  report: (made: AccountReport) => void,
): StatusTracker {
  const conditions = createConditions();
  const reached = { created: false, opened: false, holding: false, drained: false, ended: false };
  let link: LinkStatus = { type: 'endpoint.state', name: id, state: 'connecting', retries: 0 };
  let failure: { error: unknown; fault: Fault } | undefined;
  let startFailure: { error: unknown } | undefined;
  let isShown = false;
  let expectsGap = false;

  function mark(phase: keyof typeof reached): void {
    reached[phase] = true;
    conditions.check();
  }

  function announce(): void {
    if (!isShown) return;
    report(link);
    if (link.state !== 'open' || !expectsGap) return;
    expectsGap = false;
    report({ type: 'endpoint.gap' });
  }

  async function reach(holds: () => boolean): Promise<void> {
    await conditions.until(() => holds() || reached.ended || failure !== undefined);
    throwIfFailed();
  }

  function throwIfFailed(): void {
    if (failure) throw failure.error;
    if (reached.ended)
      throw new HawserError('endpoint_stopped', `${id} was stopped.`, 'Try again.');
  }

  async function whenConnected(): Promise<void> {
    await reach(() => reached.opened || link.state !== 'connecting');
    if (reached.opened) return;
    const { code = 'connection_failed', message = 'it was stopped' } = link.error ?? {};
    if (startFailure && messageOf(startFailure.error) === message) throw startFailure.error;
    const problem = `${id} could not connect: ${message.replace(/\.$/, '')}.`;
    throw new HawserError(code, problem, 'Check its settings and its server.');
  }

  function state(): AccountStatus['state'] {
    if (failure) return 'failed';
    if (link.state === 'closed' || link.state === 'idle') return link.error ? 'failed' : 'closed';
    return reached.ended ? 'stopped' : link.state;
  }

  return {
    phases: {
      whenCreated: () => reach(() => reached.created),
      whenConnected,
      whenHolding: () => conditions.until(() => reached.holding),
      whenDrained: () => conditions.until(() => reached.drained || reached.ended),
      throwIfFailed,
      whenEnded: () => conditions.until(() => reached.ended),
    },
    note(made) {
      if (made.type === 'endpoint.gap') return isShown ? report(made) : void (expectsGap = true);
      link = made;
      reached.opened ||= link.state === 'open' || link.state === 'standby';
      conditions.check();
      announce();
    },
    noteCreated: () => mark('created'),
    noteHolding: () => mark('holding'),
    noteDrained: () => mark('drained'),
    noteEnded: () => mark('ended'),
    noteStartFailure: (error) => (startFailure = { error }),
    noteFailure(error, fault) {
      failure = { error, fault };
      conditions.check();
    },
    show(value) {
      const isNew = value && !isShown;
      isShown = value;
      if (isNew && reached.created) announce();
    },
    expectGap: (isExpected) => (expectsGap = isExpected),
    state,
    status: () => ({
      state: state(),
      error: failure?.fault ?? (link.state === 'open' ? undefined : link.error),
      retries: link.retries,
      nextRetryAt: link.nextRetryAt,
    }),
  };
}
