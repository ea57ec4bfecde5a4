/**
 * The ids that the adapter gives out. A message's is its `ts`. Where Slack tells none, an upload's is
 * its file's id, and any other post's is made from its send's key. A press's id is its message's ids,
 * then its own, with colons between. A slash command is no message, and its id names its user.
 */
const POST = 'post-';
const COMMAND = 'command-';

/** Only the channel's id shows its kind in every event, and a press must share its message's conversation. */
export function isDirect(channel: string): boolean {
  return channel.startsWith('D');
}

/** The `ts` in the id of a message or of a press. */
export function tsOf(id: string): string | undefined {
  return id.split(':', 2).find((part) => /^\d/.test(part));
}

export function timeOf(ts: string): number {
  return Math.floor(Number(ts) * 1000);
}

export function isFileId(id: string): boolean {
  return /^F[A-Z\d]+$/.test(id);
}

export function toPostId(idempotencyKey: string): string {
  return POST + idempotencyKey;
}

/** The `toPostId` that begins an id, if one does. */
export function postIdOf(id: string): string | undefined {
  return id.startsWith(POST) ? id.split(':', 1)[0] : undefined;
}

export function toCommandId(user: string, unique: string): string {
  return `${COMMAND}${user}-${unique}`;
}

/** `undefined` unless the id is a slash command's. */
export function userOfCommand(id: string): string | undefined {
  return id.startsWith(COMMAND) ? id.split('-', 2)[1] : undefined;
}
