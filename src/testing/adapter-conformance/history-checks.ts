/** The check of an endpoint that has a `history`. */
import assert from 'node:assert/strict';
import type { EndpointHistory, HistoryRequest, MissedMessage } from '../../core/history.ts';
import { laneOf } from '../../core/lanes.ts';
import type { InboundMessage } from '../../core/message.ts';
import { Harness, REPLY } from './harness.ts';
import { withTimeout, type Checks } from './subject.ts';

const TEXTS = ['first in history', 'second in history', 'third in history'];
/** The runtime also reads from a minute before a gap. */
const MARGIN_MS = 60_000;
const MAX_PAGES = 100;

async function readAll(
  history: EndpointHistory,
  request: Omit<HistoryRequest, 'cursor'>,
): Promise<MissedMessage[]> {
  const messages: MissedMessage[] = [];
  let cursor: string | undefined;
  for (let count = 0; count < MAX_PAGES; count++) {
    const page = await history.read({ ...request, cursor });
    messages.push(...page.messages);
    cursor = page.next;
    if (cursor === undefined) return messages;
  }
  assert.fail(`The history had no end after ${MAX_PAGES} pages. Leave "next" out of the last.`);
}

/** What decides whether a missed message is a duplicate, and whose turn it is. */
function identityOf({ id, eventId, conversation, author }: InboundMessage): string {
  return JSON.stringify({ id, eventId, conversation: laneOf(conversation), author: author?.id });
}

export const historyChecks: Checks = {
  async 'its history has what was posted, oldest first and as it came live'(subject) {
    await Harness.run(subject, async (running) => {
      await running.waitForState('open');
      const { history } = running.endpoint;
      if (!history) return;
      const after = Date.now() - MARGIN_MS;
      const live: InboundMessage[] = [];
      for (const text of TEXTS) {
        await running.roundTrip(text);
        live.push(running.admitted.findLast((message) => message.text.includes(text))!);
      }
      const { conversation } = live[0]!;
      const ending = new AbortController();
      const reading = readAll(history, { conversation, after, signal: ending.signal });
      await withTimeout(subject, 'Reading the history', reading).finally(() => ending.abort());
      const read = await reading;

      const hasOwn = read.some(({ text }) => text.includes(REPLY));
      assert.ok(!hasOwn, "The history has the bot's own reply.");
      const posted = read.filter(({ text }) => TEXTS.some((each) => text.includes(each)));
      const [found, expected] = [posted, live].map((all) =>
        JSON.stringify(all.map(({ text }) => text)),
      );
      assert.ok(found === expected, `The history should have ${expected}, but has ${found}.`);
      for (const [index, message] of posted.entries()) {
        const [now, then] = [message, live[index]!].map(identityOf);
        assert.ok(now === then, `A message came live as ${then}, but from history as ${now}.`);
        assert.ok(
          message.timestamp >= after,
          `A message has the timestamp ${message.timestamp}. Give when it was posted, in epoch milliseconds.`,
        );
      }
    });
  },
};
