import type { Frame, Skipped } from '../../core/transport.ts';

/** What a transport skipped, as it waits among the frames so that the cursor moves in order. */
export class Skip implements Frame {
  readonly data = '';
  readonly lastEventId: string | undefined;
  readonly skipped: Skipped;

  constructor(skipped: Skipped) {
    this.lastEventId = skipped.lastEventId;
    this.skipped = skipped;
  }
}
