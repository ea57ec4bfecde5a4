import RandExp from 'randexp';

/** Readable values, each with the names that it suits. */
const NATURAL: readonly (readonly [names: RegExp, ...values: string[]])[] = [
  [/text|message|title|query|note|comment/i, 'hello', 'Hello world'],
  [/name|user|author/i, 'sample', 'Sample', 'Sample Name', 'sample_1'],
  [/mail/i, 'user@example.com'],
  [/pass|pwd|secret/i, 'Passw0rd!', 'Passw0rd', 'password1'],
  [/url|link|href|site/i, 'https://example.com', 'example.com'],
  [
    /pin$|code|otp|cvv|cvc|zip|postal/i,
    '1234',
    '123456',
    '12345',
    '123',
    '1',
    'ABC123',
    'ABC',
    'A',
  ],
  [/phone|mobile/i, '5555550123', '+15555550123', '555-555-0123', '(555) 555-0123'],
  [/card/i, '4242424242424242', '4242 4242 4242 4242'],
  [/expir/i, '12/99', '12/2099'],
  [/date|day|birth/i, '2024-01-15'],
  [/time/i, '12:30'],

  [/id$/i, 'a1', 'a', '123e4567-e89b-42d3-a456-426614174000'],
  [/slug/i, 'hello-world'],
];

const MATCHES_PER_PATTERN = 24;
const MAX_MATCH_LENGTH = 200;

const generated = new WeakMap<RegExp, readonly string[]>();

/** Every readable value, those that suit the name first. */
export function naturalTexts(name: string): string[] {
  const suited = NATURAL.filter(([names]) => names.test(name)).reverse();
  return [...new Set([...suited, ...NATURAL].flatMap(([, ...values]) => values))];
}

/**
 * Texts made from a pattern, the same on every run, and plain ones first. Lookaheads are ignored,
 * so the caller must test each.
 */
export function textsLike(pattern: RegExp): readonly string[] {
  if (!generated.has(pattern)) generated.set(pattern, generate(pattern));
  return generated.get(pattern)!;
}

function generate(pattern: RegExp): string[] {
  try {
    // randexp knows neither lookbehinds nor Unicode properties.
    const source = pattern.source
      .replaceAll(/\(\?<[=!][^()]*\)/g, '')
      .replaceAll(/\\p\{N\w*\}/g, '1')
      .replaceAll(/\\p\{Lu\}/g, 'A')
      .replaceAll(/\\p\{[^}]*\}/g, 'a');
    const generator = new RandExp(source);

    let seed = 1;
    const texts = Array.from({ length: MATCHES_PER_PATTERN }, (_, round) => {
      generator.max = Math.floor(round / 3);
      generator.randInt = (low, high) => {
        seed = (seed * 48_271) % 2_147_483_647;
        return low + (seed % (Math.min(high - low, 100) + 1));
      };
      return generator.gen();
    });
    const noise = (text: string): number => text.replaceAll(/[a-z\d]/gi, '').length;
    return texts
      .filter((text) => text.length <= MAX_MATCH_LENGTH)
      .sort((a, b) => noise(a) - noise(b));
  } catch {
    // The natural values are still tried on a pattern that randexp cannot read.
    return [];
  }
}

/** What each `(?=.*…)` of a pattern asks for. */
export function lookaheadsOf(pattern: RegExp): RegExp[] {
  return [
    ...pattern.source.matchAll(/\(\?=\.\*\??((?:\\.|\[(?:\\.|[^\]\\])*\]|[^()[\\])+)\)/g),
  ].flatMap(([, inner]) => {
    try {
      return [new RegExp(inner!, pattern.flags)];
    } catch {
      return [];
    }
  });
}
