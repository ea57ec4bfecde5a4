// Shows that reading, splitting and rendering Markdown take linear time on each platform: ten times
// the text should take about ten times as long. Usage: npm run bench -- markdown [kilobytes, default 500]
import { adapt } from '../dist/messages/adapt.js';
import { loadPlatform, PLATFORM_IDS } from '../dist/testing/test-runtime-platform.js';
import { report } from './harness/findings.mjs';

const kilobytes = Number(process.argv[2] ?? 500);
if (!(kilobytes > 0)) {
  console.error('The size must be a number of kilobytes above zero, such as 500.');
  process.exit(2);
}

/** Quadratic time would give 100. */
const WORST_GROWTH = 40;
/** A shorter time is mostly noise, and counts as this. */
const LEAST_MS = 5;

const repeat = (piece) => (bytes) => piece.repeat(bytes / piece.length);
const nest = (open, close) => (bytes) => `${repeat(open)(bytes / 2)}a${repeat(close)(bytes / 2)}`;

const inputs = {
  answer: repeat(
    '## Steps\n\nRun `make` **first**, as [the guide](https://host.test/a) says.\n\n1. One\n2. Two\n\n```js\nlet a = 1;\n```\n\n',
  ),
  'one word': repeat('x'),
  'unclosed fence': (bytes) => `\`\`\`js\n${repeat('let a = 1;\n')(bytes)}`,
  'unclosed markup': repeat('**[a](_b ~'),
  'nested quotes': nest('> ', ' '),
  'nested lists': nest('- ', ' '),
  'nested emphasis': nest('*a **', '** a*'),
  'nested brackets': nest('[', ']'),
  table: (bytes) => `|a|b|\n|-|-|\n${repeat('|one|two|\n')(bytes)}`,
};

function time(adapter, markdown) {
  const start = performance.now();
  // A copy, since the last rendering is remembered for each adapter.
  adapt({ markdown }, { ...adapter });
  return performance.now() - start;
}

const rows = {};
let [worstGrowth, answerMs] = [0, 0];
for (const id of PLATFORM_IDS) {
  const { message } = await loadPlatform(id);
  for (const [input, make] of Object.entries(inputs)) {
    const [small, large] = [make(kilobytes * 100), make(kilobytes * 1000)];
    time(message, small);
    const [smallMs, largeMs] = [time(message, small), time(message, large)];
    (rows[input] ??= {})[id] = `${Math.round(largeMs)} ms, ${(largeMs / smallMs).toFixed(1)}×`;
    worstGrowth = Math.max(worstGrowth, largeMs / Math.max(smallMs, LEAST_MS));
  }
  answerMs = Math.max(answerMs, time(message, inputs.answer(10_000)));
}
console.log(`Time for ${kilobytes} KB, and its growth from ${kilobytes / 10} KB:`);
console.table(rows);
report(`Time for ${kilobytes} KB of Markdown against a tenth of it, at worst`, worstGrowth, {
  isRatio: true,
  atMost: WORST_GROWTH,
});
report("A model's answer of 10 KB, in ms on the slowest platform", answerMs);
