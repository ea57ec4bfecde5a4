// Shows that chunking and sanitising take linear time on awkward input: ten times the text should
// take about ten times as long. Usage: npm run bench -- text [megabytes, default 10]
import { chunkText, sanitizeForPlainText } from 'hawser/channels';
import { report } from './harness/findings.mjs';

const megabytes = Number(process.argv[2] ?? 10);
if (!(megabytes > 0)) {
  console.error('The size must be a number of megabytes above zero, such as 10.');
  process.exit(2);
}

/** Quadratic time would give 100. */
const WORST_GROWTH = 40;
/** A shorter time is mostly noise, and counts as this. */
const LEAST_MS = 12.5;

const repeat = (piece) => (bytes) => piece.repeat(bytes / Buffer.byteLength(piece));

const inputs = {
  prose: repeat('A <b>bold</b> claim. See https://host.test/a or `make`.\n\n'),
  'unclosed tags': repeat('<b><i>x'),
  'unfinished tags': repeat('<a href="x\' '),
  'nested tags': (bytes) => `${repeat('<b> ')(bytes / 2)}${repeat('</b>')(bytes / 2)}`,
  'one endless tag': (bytes) => `<a ${repeat('x="y" ')(bytes)}`,
  'angle brackets': repeat('<'),
  backticks: repeat('`'),
  'short code spans': repeat('`a '),
  'unpaired backticks': (bytes) =>
    Array.from({ length: Math.sqrt(2 * bytes) }, (_, index) => '`'.repeat(index + 1)).join(' '),
  'unclosed fence': (bytes) => `\`\`\`js\n${repeat('let a = 1;\n')(bytes)}`,
  'unclosed markup': repeat('**[a](_b ~'),
  'one word': repeat('x'),
  spaces: repeat(' '),
  newlines: repeat('\n'),
  flags: repeat('🇫🇷'),
  'one grapheme': repeat('\u0301'),
  'accented spaces': repeat(' \u0301'),
};

const subjects = {
  chunk: (text) => chunkText(text, { max: 4096, unit: 'bytes' }),
  sanitize: (text) => sanitizeForPlainText(text),
};

function time(subject, text) {
  const start = performance.now();
  subject(text);
  return performance.now() - start;
}

const rows = {};
let worstGrowth = 0;
for (const [input, make] of Object.entries(inputs)) {
  const [small, large] = [make(megabytes * 1e5), make(megabytes * 1e6)];
  rows[input] = {};
  for (const [name, subject] of Object.entries(subjects)) {
    time(subject, small);
    const [smallMs, largeMs] = [time(subject, small), time(subject, large)];
    const growth = largeMs / smallMs;
    rows[input][`${name} ms`] = Math.round(largeMs);
    rows[input][`${name} growth`] = Number(growth.toFixed(1));
    worstGrowth = Math.max(worstGrowth, largeMs / Math.max(smallMs, LEAST_MS));
  }
}
console.log(`Time for ${megabytes} MB, and its growth from ${megabytes / 10} MB:`);
console.table(rows);
report(`Time for ${megabytes} MB of text against a tenth of it, at worst`, worstGrowth, {
  isRatio: true,
  atMost: WORST_GROWTH,
});
