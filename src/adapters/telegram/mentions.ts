/**
 * Where Telegram sees an `@name`. It sees none inside an address that it links, so the rules for
 * addresses are those of its own parser, and a doubtful address counts as none.
 */
import tlds from 'tlds' with { type: 'json' };
import type { Span } from '../../messages/markdown-code.ts';

/** Telegram removes a few characters before it looks, so they can appear inside a name. */
const MENTION = /(?<![\p{L}\p{N}])@(?:(?:[\r\u2028-\u202e]|\u030a|\u0333|\u033f)*\w){2,32}/gu;

/** A run of the characters that an address can hold. */
const WORD = /(?:[^\s\p{Z}\p{Cc}<>"«»\u2000-\u206f]|[\u2010-\u2015]|\u200c|\u200d)+/gu;
/** The first path after a dot takes the rest of its word, whether or not it is then linked. */
const END_OF_HOST = /\.[\w~@\u00c0-\uffff-]*(?::\d+)?(?=[/?#])/;
const HOST = String.raw`((?:[a-zA-Z\d.-]|(?![\0-\xbf])\p{L})+)(?::(\d+))?$`;
const AFTER_SCHEME = new RegExp(
  String.raw`(?:[hH][tT]{2}[pP][sS]?|[fF][tT][pP])(?=://)(?<![sStT]ftp|[sS]http|\.[^:/]*)://(?:[\w%:-]+@)?${HOST}`,
  'u',
);
const BARE_HOST = new RegExp(String.raw`(?<![\w.~@/#\xaa-\u{10ffff}-])${HOST}`, 'u');
const EMAIL =
  /^\(?(?:[\w-]{1,26}[.+]){0,10}[\w-]{1,35}@(?:[a-z\d](?:[a-z\d-]{0,28}[a-z\d])?\.){1,6}[a-z]{2,8}[.,;:!?)]*$/i;
const IPV4 = /^(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(?:\.(?!$)|$)){4}$/;
/** Telegram refuses to link this imitation of its own name. */
const IMITATION = 'teiegram.org';
const KNOWN_DOMAINS = new Set(tlds);
const OPENERS: Readonly<Record<string, string>> = { ')': '(', ']': '[', '}': '{' };

function isLinked(hostAndBefore: string): boolean {
  const afterScheme = AFTER_SCHEME.exec(hostAndBefore);
  const [, written = '', port = '80'] = afterScheme ?? BARE_HOST.exec(hostAndBefore) ?? [];
  const host = written.toLowerCase();
  if (!(Number(port) >= 1 && Number(port) <= 65_535) || host === IMITATION) return false;
  if (IPV4.test(host)) return true;
  const labels = host.split('.');
  const domain = labels.at(-1)!;
  return (
    labels.every(
      (label) => label !== '' && !label.endsWith('-') && Buffer.byteLength(label) < 64,
    ) && (afterScheme ? /^(?:\p{L}{2,}|xn--[a-z\d]{2,})$/u.test(domain) : KNOWN_DOMAINS.has(domain))
  );
}

/** A path ends at a bracket that it did not open. */
function endOfPath(word: string, start: number): number {
  const depths: Record<string, number> = { '(': 0, '[': 0, '{': 0 };
  for (const { 0: bracket, index } of word.slice(start).matchAll(/[()[\]{}]/g)) {
    const opener = OPENERS[bracket];
    if (opener === undefined) depths[bracket]!++;
    else if (depths[opener]!-- === 0) return start + index;
  }
  return word.length;
}

function addressIn(word: string): Span | undefined {
  if (EMAIL.test(word)) return { start: 0, end: word.length };
  const host = END_OF_HOST.exec(word);
  if (!host) return undefined;
  const path = host.index + host[0].length;
  if (!isLinked(word.slice(0, path))) return undefined;
  // The address starts earlier, but only its user and its path can hold an `@`.
  const user = /(?<=:\/\/)[\w%:-]+@[^/]*$/.exec(word.slice(0, path));
  return { start: user?.index ?? path, end: endOfPath(word, path) };
}

/** The matches of `pattern` that do not begin inside a web or e-mail address. */
export function findOutsideAddresses(text: string, pattern: RegExp): Span[] {
  const matches = [...text.matchAll(pattern)];
  if (matches.length === 0) return [];
  const isAddress = new Uint8Array(text.length);
  for (const { 0: word, index } of text.matchAll(WORD)) {
    const address = word.includes('@') && addressIn(word);
    if (address) isAddress.fill(1, index + address.start, index + address.end);
  }
  return matches
    .filter(({ index }) => !isAddress[index])
    .map(({ 0: found, index }) => ({ start: index, end: index + found.length }));
}

export function findMentions(text: string): Span[] {
  return findOutsideAddresses(text, MENTION);
}
