/**
 * Judges the replies that the server posted against the messages that it was given. The nth message
 * of a room should have one reply, `#n: <its text>`, after the replies to those before it. A reply
 * with any other count is out of order, and one that answers no message is counted as a duplicate.
 */
export function tally(messages, replies) {
  const sizes = new Map();
  const places = new Map();
  for (const { room, text } of messages) {
    sizes.set(room, (sizes.get(room) ?? 0) + 1);
    places.set(`${room} ${text}`, sizes.get(room));
  }

  const latest = new Map();
  let duplicated = 0;
  let outOfOrder = 0;
  for (const { room, text } of replies) {
    const [, count, original] = /^#(\d+): (.*)$/s.exec(text) ?? [];
    const place = places.get(`${room} ${original}`);
    if (!places.delete(`${room} ${original}`)) {
      duplicated++;
      continue;
    }
    if (Number(count) !== place || place < (latest.get(room) ?? 0)) outOfOrder++;
    latest.set(room, Math.max(place, latest.get(room) ?? 0));
  }
  return { lost: places.size, duplicated, outOfOrder };
}
