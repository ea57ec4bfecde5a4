/** An index entry has a limited size, so long names are indexed by their hash. */
import { createHash } from 'node:crypto';
import { escapeText } from '../../core/json.ts';
import type { AccountAddress } from '../../core/queue.ts';
import { toLaneColumn } from '../columns.ts';

const MAX_KEY_LENGTH = 200;

/** No escaped text starts with `\=`, so a hashed key never equals a plain one. */
export function keyOfEscaped(escaped: string): string {
  if (escaped.length <= MAX_KEY_LENGTH) return escaped;
  return `\\=${createHash('sha256').update(escaped).digest('base64url')}`;
}

export function ownLaneKey(escapedId: string): string {
  return keyOfEscaped(toLaneColumn(undefined, escapedId));
}

export function keyOf(text: string): string {
  return keyOfEscaped(escapeText(text));
}

/** It has no spaces, which separate the words of a notification. */
export function accountKey({ channel, accountId }: AccountAddress): string {
  return keyOfEscaped(JSON.stringify([channel, accountId]).replaceAll(' ', '\\u0020'));
}
