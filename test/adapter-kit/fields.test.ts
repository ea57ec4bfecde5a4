import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseExactJson } from '../../src/core/exact-json.ts';
import { readFields } from '../../src/adapter-kit/fields.ts';

const RUNS = { seed: 1, numRuns: 2000 };
const BIG = '7400000000000000001';
const tooComplex = expect.objectContaining({ code: 'json_too_complex' });

const scraps = fc
  .array(fc.constantFrom(...'{}[]",:\\ -.e0a'.split(''), '"id"', '"id":', BIG, 'null', '\ud800'), {
    maxLength: 30,
  })
  .map((pieces) => pieces.join(''));
const unsafe = fc
  .tuple(fc.bigInt({ min: 2n ** 53n, max: 2n ** 70n }), fc.constantFrom(1n, -1n))
  .map(([size, sign]) => String(size * sign));

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

describe('field paths', () => {
  it('finds the value at a path, exactly, whatever stands around it', () => {
    const key = fc.string({ minLength: 1 }).filter((name) => !name.includes('.'));
    const value = fc.oneof(
      unsafe.map((digits) => [digits, digits]),
      fc.maxSafeInteger().map((number) => [`${number}`, `${number}`]),
      scraps.map((text) => [JSON.stringify(text), text.trim() ? text : undefined]),
      fc.constantFrom(['1.50', '1.50'], ['1e3', '1000'], ['null', undefined], ['[1]', undefined]),
    );
    const noise = fc.oneof(fc.json(), unsafe, scraps.map(JSON.stringify));
    fc.assert(
      fc.property(fc.array(key, { minLength: 1 }), value, noise, (keys, [literal, text], other) => {
        const json = keys.reduceRight(
          (inner, name) => `{".a":${other},${JSON.stringify(name)}:${inner},".b":${other}}`,
          literal,
        );
        expect(readFields(json, [keys.join('.'), undefined])).toEqual([text, undefined]);
      }),
      RUNS,
    );
  });

  it('gives text or nothing for any input, and reads nothing that is inherited', () => {
    const paths = ['id', '0.id', '__proto__', 'constructor.name', 'id.length.x'];
    fc.assert(
      fc.property(fc.oneof(scraps, fc.json()), (text) => {
        const [id, inner, , inherited] = readFields(text, paths);
        for (const value of [id, inner]) expect(['string', 'undefined']).toContain(typeof value);
        expect(inherited).toBeUndefined();
      }),
      RUNS,
    );
  });

  // A quadratic reader would need hours for each.
  it.each([
    ['escapes', `"${'\\n'.repeat(5e6)}"`],
    ['escaped quotes', `"${'\\"'.repeat(4e6)}"`],
    ['backslashes', `"${'\\\\'.repeat(5e6)}"`],
    ['brackets and commas in a string', `"${'[{,'.repeat(3e6)}"`],
    ['digits', '1'.repeat(1e7)],
    ['spaces', `${' '.repeat(1e7)}1`],
    ['copies of itself', `[${Array(300_000).fill(BIG).join()}]`],
  ])('reads a 64-bit id beside a great many %s', (_, other) => {
    expect(readFields(`{"x":${other},"id":${BIG}}`, ['id'])).toEqual([BIG]);
  });

  it('reads up to 1,000 levels and a million values, and refuses more by name', () => {
    const nested = (depth) => `{"id":1,"x":${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}}`;
    const wide = (values) => `{"id":1,"x":[${'0,'.repeat(values - 3)}0]}`;
    expect(readFields(nested(1000), ['id'])).toEqual(['1']);
    expect(() => readFields(nested(1001), ['id'])).toThrow(/nested more than 1,000 deep/);
    expect(readFields(wide(1e6), ['id'])).toEqual(['1']);
    expect(() => readFields(wide(1e6 + 1), ['id'])).toThrow(/more than 1,000,000 values/);
    expect(() => readFields(`[${'{},'.repeat(5e6)}{}]`, ['id'])).toThrow(tooComplex);
  });

  it('sets no limit on text that is not JSON, or that no path asks about', () => {
    expect(readFields(`a${',['.repeat(2e6)}`, ['id'])).toEqual([undefined]);
    expect(readFields('['.repeat(2e6), [undefined])).toEqual([undefined]);
  });
});

describe('exact JSON', () => {
  it('gives unsafe integers as strings, and all else as JSON.parse does', () => {
    const plain = fc.json().filter((json) => !/\d{16}/.test(json));
    fc.assert(
      fc.property(plain, unsafe, scraps, (json, digits, text) => {
        const parsed = parseExactJson(
          `[${json},${digits},${JSON.stringify(text)},9007199254740991,0.12345678901234567]`,
        );
        const fraction = Number('0.12345678901234567');
        expect(parsed).toEqual([JSON.parse(json), digits, text, 9007199254740991, fraction]);
      }),
      RUNS,
    );
  });

  it('takes for JSON only what is JSON', () => {
    fc.assert(
      fc.property(scraps, (text) => {
        expect(parseExactJson(text) !== undefined).toBe(isJson(text));
      }),
      { ...RUNS, examples: [[`{${BIG}:1}`], [`0${BIG}`]] },
    );
  });

  it('has the same limits', () => {
    expect(() => parseExactJson(`[${BIG},${'['.repeat(1000)}`)).toThrow(tooComplex);
  });
});
