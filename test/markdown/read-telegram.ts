/** The rules for entities are those of the Bot API's "Formatting options". */
import assert from 'node:assert/strict';
import type { MessageEntity } from '@grammyjs/types';
import { Reading, type Reader, type Style } from './reading.ts';

const STYLES: Record<string, Style> = {
  bold: 'strong',
  italic: 'emphasis',
  strikethrough: 'strike',
};
const isCode = ({ type }: MessageEntity): boolean => type === 'code' || type === 'pre';
const endOf = ({ offset, length }: MessageEntity): number => offset + length;

function mayHold(outer: MessageEntity, inner: MessageEntity): boolean {
  if (outer.type === inner.type || isCode(outer) || inner.type === 'blockquote') return false;
  return outer.type === 'blockquote' || !isCode(inner);
}

export const readTelegram: Reader = ({ text, formatting }) => {
  const entities = formatting.entities as MessageEntity[];
  assert(entities.length <= 100);
  assert.equal(text, text.trimEnd());
  for (const [n, entity] of entities.entries()) {
    assert(entity.offset >= 0 && entity.length > 0 && endOf(entity) <= text.length);
    assert.doesNotMatch(text.slice(entity.offset, endOf(entity)), /\p{Surrogate}/u);
    if (entity.type === 'text_link') assert.match(entity.url, /^https?:\/\/\w+\.\w/);
    for (const outer of entities.slice(0, n)) {
      if (endOf(outer) <= entity.offset) continue;
      assert(outer.offset <= entity.offset && endOf(entity) <= endOf(outer), 'entities overlap');
      assert(mayHold(outer, entity), `${entity.type} in ${outer.type}`);
    }
  }
  const around = (at: number): MessageEntity[] =>
    entities.filter((entity) => entity.offset <= at && at < endOf(entity));
  for (const { 0: found, index } of text.matchAll(
    /https:\/\/\w+\.com?\/[^\s<>]*|(?<![\p{L}\p{N}_])@\w{3}/gu,
  )) {
    if (found.startsWith('@')) assert(around(index).some(isCode), `${found} is a mention`);
  }

  const reading = new Reading();
  let linkStart = 0;
  for (let at = 0; at < text.length; at++) {
    const here = around(at);
    const link = here.find((entity) => entity.type === 'text_link');
    if (link?.offset === at) linkStart = reading.text.length;
    reading.add(
      text[at]!,
      here.flatMap(({ type }) => STYLES[type] ?? []),
    );
    if (link && endOf(link) === at + 1) reading.endLink(link.url, linkStart);
  }
  for (const entity of entities) {
    const code = text.slice(entity.offset, endOf(entity));
    if (entity.type === 'code') reading.code.push(code);
    if (entity.type === 'pre') reading.blocks.push({ text: code, language: entity.language });
  }
  return reading;
};
