import { describeUnknown, findBadKey } from '../core/options.ts';

const PAYLOAD_KEYS = ['text', 'mediaUrls', 'channelData', 'poll'];
/** A runtime takes these too. */
export const CONTENT_KEYS = ['markdown', 'files', 'buttons', ...PAYLOAD_KEYS];

export function hasContent(payload: object, keys: string[]): boolean {
  return keys.some((key) => key in payload);
}

/** The keys that mean nothing to a runtime. */
export function unknownKeysIn(content: object): string[] {
  return Object.keys(content).filter((key) => key !== 'replyToId' && !CONTENT_KEYS.includes(key));
}

const OPTIONS = ['name', 'quote', 'silent', 'key', 'priority', 'expiresInMs'];

/** What to write instead of an unknown key. */
export function adviceOnKey(key: string): string {
  if (OPTIONS.includes(key)) return `Give "${key}" in the options, which follow the content.`;
  return "Content has text or markdown, files and buttons. Put a platform's own options in channelData, as its page in the manual shows.";
}

/**
 * Describes a wrong key in a payload. An unknown key is passed on to the adapter, unless it is a
 * misspelling, or is all there is, so that nothing would be sent.
 */
export function findPayloadProblem(payload: object, keys = PAYLOAD_KEYS): string | undefined {
  const rule = hasContent(payload, keys) ? 'similar' : 'all';
  const bad = findBadKey(payload, [...keys, 'replyToId'], rule);
  return bad && describeUnknown(bad.key, bad.advice);
}
