import { Recent } from '../../adapter-kit/recent.ts';

const DAY_MS = 24 * 3_600_000;
/** How long the notice of a deletion is waited for. */
const NOTICE_MS = 60_000;

/** The ids of messages that this process has lately sent or deleted. Events do not always say whose one was. */
export interface OwnMessages {
  readonly sent: Recent<true>;
  readonly deleted: Recent<true>;
}

export function createOwnMessages(clock: { monotonic(): number }): OwnMessages {
  return { sent: new Recent(7 * DAY_MS, clock), deleted: new Recent(NOTICE_MS, clock) };
}
