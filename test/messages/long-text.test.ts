import fc from 'fast-check';
import { chunkText, sanitizeForPlainText } from 'hawser/channels';
import { describe, expect, test } from 'vitest';

const PIECES = [
  '*,**a,_a,~~a,||a,`,``a`,```,\n```\n,\n~~~,[,[a](,(,\\',
  `<,<b>,</b>,<a ,<a href=",',<b> ,<li>,<ul>,<p>,<https://,&a`,
  'https://, ,\n,\r,\n ,a,. ,\u0301,\u200d,🇫,😀,\ud83d',
].flatMap((list) => list.split(','));

describe('any text', () => {
  const texts = fc.string({
    unit: fc.oneof(fc.constantFrom(...PIECES), fc.string({ unit: 'binary', maxLength: 1 })),
    maxLength: 60,
    size: 'max',
  });
  const runs = { seed: 31, numRuns: 1000 };

  test('is split within a limit that counts escapes, or is refused with our own error', () => {
    const limits = fc.record({
      max: fc.integer({ min: 1, max: 50 }),
      unit: fc.constant('bytes' as const),
      escapes: fc.constant({ '&': '&amp;', '<': '&lt;' }),
    });
    const property = fc.property(texts, limits, (text, limit) => {
      let parts: string[];
      try {
        parts = chunkText(text, limit);
      } catch (error) {
        expect([limit.max < 5, String(error)]).toEqual([
          true,
          expect.stringContaining('Raise max'),
        ]);
        return;
      }
      const sizes = parts.map((part) =>
        Buffer.byteLength(part.replace(/[&<]/g, (c) => limit.escapes[c])),
      );
      expect(Math.max(...sizes)).toBeLessThanOrEqual(limit.max);
      if (!/```|~~~/.test(text)) expect(parts.join('')).toBe(text);
    });
    fc.assert(property, runs);
  });

  test('keeps, as plain text, every word that stands outside a tag', () => {
    const property = fc.property(texts, texts, (before, after) => {
      // The quotes and the bracket end any tag that was left open.
      const output = sanitizeForPlainText(`${before.replace(/['"]/g, '')}> KEPT ${after}`);
      expect(output).toContain('KEPT');
    });
    fc.assert(property, runs);
  });
});

// Work that grew with the square of this length would take far longer than the time limit.
describe.each(PIECES)('half a million characters of %j', (piece) => {
  const text = `${piece.repeat(Math.ceil(500_000 / piece.length))}\n\nend`;

  test('are split and made plain', () => {
    const parts = chunkText(text, { max: 4096, unit: 'utf16' });
    expect(parts.join('').length).toBeGreaterThanOrEqual(text.length);
    expect(sanitizeForPlainText(text).trimEnd().slice(-3)).toBe('end');
  });
});
