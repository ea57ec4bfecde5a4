import { formatValue } from '../../../testing/walker/trace.ts';
import { toStatement } from './statements.ts';
import type { VerifiedTest } from './verify.ts';

export interface TestSource {
  readonly title: string;
  /** Lines of source, indented as within `describe` and `test`. */
  readonly body: string;
}

const INDENT = '    ';
/** A test longer than this checks only the steps that show something new. */
const LONG_TEST = 30;
/** Up to this many lines that repeat at least `MIN_REPEATS` times become a loop. */
const MAX_PERIOD = 6;
const MIN_REPEATS = 4;
const MAX_TITLE = 80;

/** Each step is followed by what it changed, unless an earlier test got there the same way. */
export function toSources(tests: readonly VerifiedTest[], isTyped: boolean): TestSource[] {
  type Prefixes = Map<string, Prefixes>;
  const root: Prefixes = new Map();
  const titles = new Map<string, number>();

  return tests.map((test) => {
    let prefixes = root;
    const lines = test.steps.flatMap(({ calls, expected, goals }) => {
      const statements = calls.map((call) => toStatement(call, INDENT, isTyped));
      const key = statements.join('\n');
      const isNew = !prefixes.has(key);
      if (isNew) prefixes.set(key, new Map());
      prefixes = prefixes.get(key)!;
      if (goals.length === 0 && (!isNew || test.steps.length > LONG_TEST)) return statements;
      const check = { callee: 'expect(run.changes).toStrictEqual', args: [expected] };
      return [...statements, toStatement(check, INDENT, isTyped)];
    });
    const title = titleOf(test);
    const count = (titles.get(title) ?? 0) + 1;
    titles.set(title, count);
    const all = [...fold(lines, toLoop), ...(test.stopsCleanly ? ['run.stop();'] : [])];
    return {
      title: count === 1 ? title : `${title} (${count})`,
      body: all.map((line) => INDENT + line).join('\n'),
    };
  });
}

function toLoop(lines: string[], times: number): string {
  const loop = `for (let count = 0; count < ${times}; count++)`;
  const inner = lines.map((line) => `\n${INDENT}  ${line.replaceAll('\n', '\n  ')}`);
  return `${loop} {${inner.join('')}\n${INDENT}}`;
}

function titleOf({ steps }: VerifiedTest): string {
  // By the move's name, as a child's own may be a random id.
  const names = steps
    .slice(1)
    .map(({ visit: { move } }) =>
      move.kind === 'event' ? move.name : `${move.kind} ${move.name}`,
    );
  const parts = fold(
    names,
    (each, times) => `${each.length > 1 ? `(${each.join(', ')})` : each[0]!} ×${times}`,
    2,
  );
  while (parts.length > 3 && parts.join(', ').length > MAX_TITLE)
    parts.splice(1, parts[1] === '…' ? 2 : 1, '…');
  return `${parts.join(', ') || 'starting'} → ${formatValue(steps.at(-1)!.visit.step.to.value)}`;
}

/** Replaces each run of items that repeat. */
export function fold(
  items: readonly string[],
  replace: (items: string[], times: number) => string,
  fewest = MIN_REPEATS,
): string[] {
  const folded: string[] = [];
  for (let index = 0; index < items.length;) {
    let best = { period: 1, times: 1 };
    for (let period = 1; period <= MAX_PERIOD; period++) {
      let length = period;
      while (
        index + length < items.length &&
        items[index + length] === items[index + length - period]
      )
        length++;
      const times = Math.floor(length / period);
      if (times >= fewest && times * period > best.times * best.period) best = { period, times };
    }
    const { period, times } = best;
    folded.push(times > 1 ? replace(items.slice(index, index + period), times) : items[index]!);
    index += period * times;
  }
  return folded;
}
