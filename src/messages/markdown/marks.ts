/** Writes styles with `*` and `~`, for platforms that read a dialect of Markdown. */
import { hasSameStyles, trimRuns, type Run, type Style } from './runs.ts';

/** A zero-width space. It keeps apart what a reader would otherwise take as one mark. */
export const SEPARATOR = '\u200b';

export interface Dialect {
  /** Writes runs of one line without their styles, and escapes them. `isLast`: a space or nothing follows. */
  write(runs: readonly Run[], isLast: boolean): string;
  /** Whether a mark between these two characters would not be read as one. `outside` may be empty. */
  needsSeparator(mark: string, inside: string, outside: string): boolean;
}

function marksOf(styles: readonly Style[]): string[] {
  const stars = (styles.includes('strong') ? '**' : '') + (styles.includes('emphasis') ? '*' : '');
  return [stars, styles.includes('strike') ? '~~' : ''].filter((mark) => mark !== '');
}

function groupByStyles(runs: readonly Run[]): Run[][] {
  const groups: Run[][] = [];
  for (const run of runs) {
    const group = groups.at(-1);
    if (group && hasSameStyles(group[0]!, run)) group.push(run);
    else groups.push([run]);
  }
  return groups;
}

/** Dialects disagree about nested marks, so each stretch of text opens and closes all of its own. */
export function writeMarks(line: readonly Run[], dialect: Dialect): string {
  const groups = groupByStyles(line).map((group) => {
    const [before, runs, after] = trimRuns(group);
    return { before, runs, after, marks: runs[0] ? marksOf(runs[0].styles) : [] };
  });
  const texts = groups.map(({ before, runs, after, marks }, n) => {
    const next = groups[n + 1];
    const isLast = marks.length > 0 || after !== '' || next?.before !== '';
    return before + dialect.write(runs, isLast) + after;
  });
  /** The character outside group `n`, on the side of `step`. */
  const outside = (n: number, step: 1 | -1): string => {
    const [own, other] = [groups[n]!, groups[n + step]];
    if (!other) return '';
    const space = step > 0 ? own.after + other.before : other.after + own.before;
    if (space !== '' || other.runs.length === 0) return ' ';
    return other.marks.length > 0 ? SEPARATOR : texts[n + step]!.at(step > 0 ? 0 : -1)!;
  };
  return groups
    .map(({ before, after, marks }, n) => {
      let text = texts[n]!;
      if (marks.length === 0) return text;
      text = text.slice(before.length, text.length - after.length);
      const [left, right] = [outside(n, -1), outside(n, 1)];
      for (const mark of marks) {
        const opener = dialect.needsSeparator(mark, text[0]!, left) ? mark + SEPARATOR : mark;
        const closer = dialect.needsSeparator(mark, text.at(-1)!, right) ? SEPARATOR + mark : mark;
        text = opener + text + closer;
      }
      const touchesMark = right === SEPARATOR && groups[n + 1]!.marks.length > 0;
      return before + text + after + (touchesMark ? SEPARATOR : '');
    })
    .join('');
}
