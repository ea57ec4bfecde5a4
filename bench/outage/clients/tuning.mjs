// What "best settings" aim at. Every contestant is given the same goals, in its own terms.

export const FIRST_WAIT_MS = 250;
export const LONGEST_WAIT_MS = 2000;
export const JITTER_MS = 250;
/** For a client that cannot back off, a wait between the two above. */
export const FIXED_WAIT_MS = 1000;
/** A link that brings no message for this long is replaced. */
export const SILENCE_MS = 3000;

/** For a client that has no jitter, each instance draws its own once. */
export const drawJitterMs = () => Math.floor(Math.random() * JITTER_MS);

/** A WebSocket has no `Last-Event-ID`, so the application names its last message in the address. */
export function resuming(url, lastSeen) {
  return () => (lastSeen() === undefined ? url : `${url}?after=${lastSeen()}`);
}
