/**
 * Telegram's HTML. A general parser would read it differently: Telegram knows four named entities,
 * takes `</>` as any end tag, and repairs nothing.
 */
import { MarkupReader, type Element, type Syntax } from './markup.ts';

const STYLES = 'b strong i em u ins s strike del span tg-spoiler blockquote'.split(' ');
const KINDS = new Map<string, Element['kind']>([
  ...STYLES.map((name) => [name, 'style'] as const),
  ['code', 'code'],
  ['pre', 'code'],
  ['a', 'link'],
  ['tg-emoji', 'emoji'],
  ['tg-time', 'emoji'],
]);
/** The ampersand is first, because the others are escaped with it. */
const NAMED: Readonly<Record<string, string>> = { amp: '&', lt: '<', gt: '>', quot: '"' };

const TEXT = /[^<&]+|&(?!#|lt|gt|amp|quot)/y;
const ENTITY =
  /&(?:#(x[\da-fA-F]{1,6}(?![\da-fA-F])|\d{1,7}(?!\d))|(lt|gt|amp|quot)(?![a-zA-Z]));?/y;
const EVERY_ENTITY = new RegExp(ENTITY.source, 'g');
const START_TAG = /<([a-z-]+)(?=[\t-\r >])/iy;
const ATTRIBUTE =
  /[\t-\r ]*([^\t-\r =>/"']+)(?:[\t-\r ]*=[\t-\r ]*(?:"([^"]*)"|'([^']*)'|[a-z\d.-]*(?=[\t-\r >])))?/iy;
const END_OF_TAG = /[\t-\r ]*>/y;
const END_TAG = /<\/([a-z-]*)[\t-\r ]*>/iy;

/** A number that is no character leaves the entity as text. */
function decode(entity: string, number: string | undefined, name: string | undefined): string {
  if (name !== undefined) return NAMED[name]!;
  const code = Number(`0${number}`);
  return code > 0 && code < 0x10ffff ? String.fromCodePoint(code) : entity;
}

function readStartTag(reader: MarkupReader): boolean {
  const [start, written = ''] = reader.take(START_TAG) ?? [];
  const name = written.toLowerCase();
  const kind = KINDS.get(name);
  if (kind === undefined) return false;
  let source = start!;
  let target: string | undefined;
  for (let attribute; (attribute = reader.take(ATTRIBUTE));) {
    source += attribute[0];
    if (attribute[1] === 'href' && attribute[0].includes('='))
      target = (attribute[2] ?? attribute[3])?.replace(EVERY_ENTITY, decode);
  }
  const end = reader.take(END_OF_TAG);
  if (end) reader.open(source + end[0], kind, `</${name}>`).target = target;
  return end !== null;
}

/** False if the source is malformed here. */
function readToken(reader: MarkupReader): boolean {
  let match;
  if ((match = reader.take(TEXT))) reader.write(match[0]);
  else if ((match = reader.take(ENTITY))) {
    const text = decode(match[0], match[1], match[2]);
    // Telegram refuses a surrogate that is written as an entity, even one of a pair.
    if (/\p{Surrogate}/u.test(text)) return false;
    if (text !== match[0]) reader.write(match[0], text);
    else writeUndecoded(reader, text);
  } else if (reader.take(/&/y)) writeUndecoded(reader, '&');
  else if ((match = reader.take(END_TAG))) {
    const closer = reader.top?.closer;
    if (!closer || (match[1] !== '' && closer !== `</${match[1]!.toLowerCase()}>`)) return false;
    reader.close(match[0]);
  } else return readStartTag(reader);
  return true;
}

/** The `&` is escaped, because a cut in what follows it could leave a valid entity. */
function writeUndecoded(reader: MarkupReader, text: string): void {
  reader.write('&amp;', '&');
  if (text.length > 1) reader.write(text.slice(1));
}

function escape(text: string): string {
  return Object.entries(NAMED).reduce(
    (all, [name, sign]) => all.replaceAll(sign, `&${name};`),
    text,
  );
}

export const html: Syntax = {
  parse(source) {
    const reader = new MarkupReader(source);
    while (reader.hasMore) if (!readToken(reader)) return undefined;
    return reader.finish();
  },
  escape,
  link: (target) => ({ opener: `<a href="${escape(target)}">`, closer: '</a>' }),
  join: (pieces) => pieces.join(''),
};
