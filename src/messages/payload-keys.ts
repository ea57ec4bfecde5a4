import { describeUnknown, findMisspelling } from '../core/options.ts';

const CONTENT_KEYS = ['text', 'mediaUrls', 'channelData', 'poll'];
const KEYS = [...CONTENT_KEYS, 'replyToId'];

export function hasContent(payload: object): boolean {
  return CONTENT_KEYS.some((key) => key in payload);
}

/**
 * Describes a slip in a payload's keys. An unknown key is passed on to the adapter, unless it is a
 * misspelling, or is all there is, so that nothing would be sent.
 */
export function findPayloadSlip(payload: object): string | undefined {
  const stray = hasContent(payload)
    ? findMisspelling(payload, KEYS)
    : Object.keys(payload).find((key) => key !== 'replyToId');
  return stray && describeUnknown(stray, KEYS);
}
