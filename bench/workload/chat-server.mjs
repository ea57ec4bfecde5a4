// A chat platform. `/events?after=<seq>` streams messages, and `/replies` answers each reply with a
// receipt. It checks that every message was answered once, in order, and from the right state.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { conversations } from './conversations.mjs';
import { BODY } from './events.mjs';
import { serve } from './far-end.mjs';
import { createLedger } from './ledger.mjs';

const MESSAGES_PER_WRITE = 200;
/** A resumed stream repeats this many, as platforms do, for the inbox to drop. */
const OVERLAP = 20;

await serve(({ events, lanes, turns, perSecond, cutEveryMs }) => {
  const { conversationOf, turnOf } = conversations({ events, lanes, turns });
  const ledger = createLedger({ events, laneOf: conversationOf });
  const ids = Array.from({ length: events }, () => crypto.randomUUID());
  const began = once(process, 'message').then(() => performance.now());
  let cuts = 0;

  async function stream(socket, wire, after) {
    const beganAt = await began;
    if (cutEveryMs) setTimeout(() => (cuts++, socket.terminate()), cutEveryMs);
    let seq = Math.max(0, after + 1 - OVERLAP);
    while (seq < events && socket.readyState === socket.OPEN) {
      const due = perSecond ? ((performance.now() - beganAt) * perSecond) / 1000 : events;
      const end = Math.min(events, due, seq + MESSAGES_PER_WRITE);
      wire.cork();
      for (; seq < end; seq++)
        socket.send(`{"id":"${ids[seq]}","room":"${conversationOf(seq)}","text":"${seq} ${BODY}"}`);
      wire.uncork();
      while (wire.writableNeedDrain && !wire.destroyed) await sleep(5);
      if (seq >= due) await sleep(5);
    }
  }

  function takeReplies(socket, wire) {
    socket.on('message', (data) => {
      const { call, room, text } = JSON.parse(data);
      const [seq, turn] = text.split(' ').map(Number);
      if (turn !== turnOf(seq) || Number(room) !== conversationOf(seq))
        throw new Error(`Message ${seq} was answered as turn ${turn} of conversation ${room}.`);
      ledger.record(seq);
      // The receipts for one read leave in one write.
      if (!wire.writableCorked) {
        wire.cork();
        process.nextTick(() => wire.uncork());
      }
      socket.send(`{"call":${call},"id":"reply-${seq}"}`);
    });
  }

  void began.then(async () => {
    await ledger.whenFull();
    process.send('answered');
    await once(process, 'message');
    ledger.verify();
    process.send({ cuts });
  });

  return (socket, { url, socket: wire }) => {
    if (url === '/replies') takeReplies(socket, wire);
    else void stream(socket, wire, Number(url.split('after=')[1]));
  };
});
