/**
 * Message `seq` goes to one of `lanes` open conversations in rotation. After `turns` messages each,
 * they all end and as many new ones open.
 */
export function conversations({ events, lanes, turns = events }) {
  return {
    conversationOf: (seq) => Math.floor(seq / (lanes * turns)) * lanes + (seq % lanes),
    /** Counted from 1. */
    turnOf: (seq) => (Math.floor(seq / lanes) % turns) + 1,
  };
}
