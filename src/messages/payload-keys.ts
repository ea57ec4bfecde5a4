import { describeUnknown, findBadKey } from '../core/options.ts';

const CONTENT_KEYS = ['text', 'mediaUrls', 'channelData', 'poll'];
const KEYS = [...CONTENT_KEYS, 'replyToId'];

export function hasContent(payload: object): boolean {
  return CONTENT_KEYS.some((key) => key in payload);
}

/**
 * Describes a wrong key in a payload. An unknown key is passed on to the adapter, unless it is a
 * misspelling, or is all there is, so that nothing would be sent.
 */
export function findPayloadProblem(payload: object): string | undefined {
  const bad = findBadKey(payload, KEYS, hasContent(payload) ? 'similar' : 'all');
  return bad && describeUnknown(bad.key, bad.advice);
}
