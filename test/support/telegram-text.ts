/**
 * How Telegram reads a message's text, by the Bot API's reference and the behaviour of TDLib. It
 * shares no code with the adapter, so that each can find the other's mistakes.
 */
export interface Entity {
  type: string;
  offset: number;
  length: number;
  url?: string | undefined;
  language?: string | undefined;
}

export interface Parsed {
  text: string;
  entities: Entity[];
}

type Open = Omit<Entity, 'length'> & { mark?: string };

function refuse(reason: string): never {
  throw new Error(`can't parse entities: ${reason}`);
}

function close(parsed: Parsed, opened: Open) {
  const { mark: _, ...open } = opened;
  const length = parsed.text.length - open.offset;
  if (length === 0) return;
  if (open.type !== 'text_link') return void parsed.entities.push({ ...open, length });
  const url = open.url || parsed.text.slice(open.offset);
  if (/^tg:(\/\/)?user\/?\?id=\d+/i.test(url))
    parsed.entities.push({ ...open, type: 'text_mention', length });
  else if (/^(https?|tg):\/\//.test(url)) parsed.entities.push({ ...open, url, length });
}

const TAGS = Object.fromEntries(
  Object.entries({
    bold: 'b strong',
    italic: 'i em',
    underline: 'u ins',
    strikethrough: 's strike del',
    spoiler: 'span tg-spoiler',
    text_link: 'a',
    custom_emoji: 'tg-emoji',
    date_time: 'tg-time',
    code: 'code',
    pre: 'pre',
    blockquote: 'blockquote',
  }).flatMap(([type, names]) => names.split(' ').map((name) => [name, type])),
);

function decodeEntities(source: string) {
  return source.replace(/&(#x[\da-fA-F]*|#\d*|[a-zA-Z]+);?/g, (entity, name: string) => {
    if (!name.startsWith('#')) return { lt: '<', gt: '>', amp: '&', quot: '"' }[name] ?? entity;
    const code = Number(`0${name.slice(1)}`);
    if (code >= 0xd800 && code <= 0xdfff) refuse('Text contains invalid Unicode characters');
    return code > 0 && code < 0x10ffff && name.length < 9 ? String.fromCodePoint(code) : entity;
  });
}

function parseHtml(source: string): Parsed {
  const parsed: Parsed = { text: '', entities: [] };
  const stack: Open[] = [];
  for (const piece of source.split(/(<(?:"[^"]*"|'[^']*'|[^>"'])*>?)/)) {
    if (!piece.startsWith('<')) {
      parsed.text += decodeEntities(piece);
      continue;
    }
    const [, slash, written, rest] =
      /^<(\/?)([^\s>]*)(.*)>$/s.exec(piece) ?? refuse('Unclosed tag');
    const name = written.toLowerCase();
    if (slash) {
      const open = stack.pop() ?? refuse('Unexpected end tag');
      if (name !== '' && name !== open.mark) refuse('Unmatched end tag');
      const inner = parsed.entities.at(-1);
      const isWhole = inner?.offset === open.offset && inner.language;
      if (open.type === 'pre' && isWhole && open.offset + inner.length === parsed.text.length)
        inner.type = 'pre';
      else close(parsed, open);
      continue;
    }
    const attribute = (key: string) => {
      const value = new RegExp(`\\s${key}\\s*=\\s*(["'])(.*?)\\1`, 's').exec(rest)?.[2];
      return value && decodeEntities(value);
    };
    if (!TAGS[name]) refuse(`Unsupported start tag "${name}"`);
    if (name === 'span' && attribute('class') !== 'tg-spoiler') refuse('Tag "span" needs a class');
    stack.push({
      type: /\sexpandable/.test(rest) ? 'expandable_blockquote' : TAGS[name],
      offset: parsed.text.length,
      mark: name,
      url: attribute('href'),
      language: attribute('class')?.match(/^language-(.+)/)?.[1],
    });
  }
  return stack.length > 0 ? refuse("Can't find end tag corresponding to start tag") : parsed;
}

const MARKS = {
  __: 'underline',
  _: 'italic',
  '*': 'bold',
  '~': 'strikethrough',
  '||': 'spoiler',
  '```': 'pre',
  '`': 'code',
  '[': 'text_link',
  '![': 'custom_emoji',
};

function parseMarkdown(source: string): Parsed {
  const parsed: Parsed = { text: '', entities: [] };
  const stack: Open[] = [];
  const isQuoted = () => stack.some(({ type }) => type === 'blockquote');

  function endQuote(lineEnd: string) {
    const top = stack.at(-1)!;
    const isExpandable = top.type === 'spoiler' && /^\r?$/.test(parsed.text.slice(top.offset));
    if (isExpandable) stack.pop();
    const quote = stack.pop()!;
    if (quote.type !== 'blockquote') refuse(`Can't find end of ${quote.type} entity`);
    parsed.text += lineEnd;
    close(parsed, isExpandable ? { ...quote, type: 'expandable_blockquote' } : quote);
  }

  for (let rest = source; rest !== '';) {
    const eat = (pattern: RegExp) => {
      const match = pattern.exec(rest);
      rest = rest.slice(match?.[0].length ?? 0);
      return match;
    };
    const top = stack.at(-1);
    const isCode = top?.type === 'code' || top?.type === 'pre';
    const text = eat(/^\\([\t-~])/) ?? eat(isCode ? /^([^`])/ : /^([^_*[\]()~`>#+=|{}.!\n-])/);
    if (text) parsed.text += text[1];
    else if (eat(/^\n/)) {
      if (isQuoted() && !rest.startsWith('>')) endQuote('\n');
      else parsed.text += '\n';
    } else if (/(^|\n)\r*$/.test(parsed.text.slice(-8)) && eat(/^>/)) {
      if (!isQuoted()) stack.push({ type: 'blockquote', offset: parsed.text.length });
    } else if (top?.mark?.endsWith('[') && eat(/^\]/)) {
      const url = eat(/^\(((?:\\.|[^)\\])*)\)/s)?.[1].replace(/\\(.)/gs, '$1');
      close(parsed, { ...stack.pop()!, url });
    } else {
      const marks = Object.keys(MARKS).filter((mark) => rest.startsWith(mark));
      const mark = top?.mark === '`' ? '`' : marks[0];
      if (!mark) refuse(`Character '${rest[0]}' is reserved and must be escaped`);
      rest = rest.slice(mark.length);
      if (mark === top?.mark && !mark.endsWith('[')) close(parsed, stack.pop()!);
      else {
        const language =
          mark === '```' ? eat(/^(?:([^\s`]+)(?=\s))?(\r\n|\n\r|\n|\r)?/)![1] : undefined;
        stack.push({ type: MARKS[mark], offset: parsed.text.length, mark, language });
      }
    }
  }
  if (isQuoted()) endQuote('');
  return stack.length > 0 ? refuse(`Can't find end of ${stack.at(-1)!.type} entity`) : parsed;
}

/** Throws an error whose message is Telegram's reason for refusing the text. */
export function parseText(source: string, parseMode?: string, entities: Entity[] = []): Parsed {
  if (Buffer.byteLength(source) > 32_768) throw new Error('text is too long');
  if (/\p{Surrogate}/u.test(source)) throw new Error('strings must be encoded in UTF-8');
  const parse = { HTML: parseHtml, MarkdownV2: parseMarkdown }[parseMode ?? ''];
  const parsed = parse?.(source) ?? { text: source, entities };
  const kept = parsed.entities.toSorted((a, b) => a.offset - b.offset).slice(0, 100);
  const bytes = kept.reduce((sum, { url = '' }) => sum + 16 + Buffer.byteLength(url), 0);
  if (bytes > 9600) throw new Error('ENTITIES_TOO_LONG');
  return { text: parsed.text, entities: kept };
}

const ADDRESS =
  /(?<![\w./@#-])(?:(?:https?|ftp):\/\/(?:[\w:-]+@)?(?:[a-z\d-]+\.)+[a-z]{2,}|(?:[a-z\d-]+\.)+(?:com|org|io))(?::[1-9]\d{0,3})?[/?#](?:[^\s<>"()\u2060]|\([^\s<>"()\u2060]*\)?)*|[\w.+-]*[\w-]@(?:[a-z\d-]+\.)+[a-z]{2,8}\b/gi;

/** Whom a message notifies. Only addresses of the usual shapes are known here. */
export function mentionsIn({ text, entities }: Parsed): string[] {
  const hidden = [
    ...entities.filter(({ type }) => type === 'code' || type === 'pre'),
    ...[...text.matchAll(ADDRESS)].map(({ 0: { length }, index }) => ({ offset: index, length })),
  ];
  const isHidden = (at: number) =>
    hidden.some(({ offset, length }) => at >= offset && at < offset + length);
  const names = [...text.matchAll(/(?<![\p{L}\p{N}_])@(?:\r*\w){4,32}/gu)];
  return [
    ...names.filter(({ index }) => !isHidden(index)).map(([name]) => name),
    ...entities
      .filter(({ type }) => type === 'text_mention')
      .map(({ offset, length }) => text.slice(offset, offset + length)),
  ];
}
