/** From `start` up to, but not including, `end`, in UTF-16 offsets. */
export interface Span {
  start: number;
  end: number;
}

/** A fenced block, from the start of its opening line to the end of its closing one. */
export interface Fence extends Span {
  /** The opening line's indentation and its run of backticks or tildes. */
  marker: string;
  body: Span;
}

/** A line that begins with a fence's run, or else a run of backticks at the end of a line. */
const FENCE_LINE = /(?<![^\n])([ \t]*)(```+|~~~+)([^\n]*)|(?<!`)(```+)(?=[ \t\r]*(?![^\n]))/g;

/**
 * Finds fenced blocks in one pass. As in CommonMark, one left open runs to the end of the text. With
 * `asInChat`, one that has no closing line of its own ends at the first line that ends in its run.
 */
export function findFences(text: string, { asInChat = false } = {}): Fence[] {
  const fences: Fence[] = [];
  let open: { fence: Fence; indent: number; run: string; trailingRun?: Span } | undefined;

  function close({ start, end }: Span): void {
    open!.fence.body.end = start;
    open!.fence.end = end;
    open = undefined;
  }

  for (const match of text.matchAll(FENCE_LINE)) {
    const [line, indent = '', run = '', info = '', trailingRun] = match;
    const lineEnd = match.index + line.length;
    if (trailingRun !== undefined) {
      if (asInChat && open && trailingRun.startsWith(open.run))
        open.trailingRun ??= { start: match.index, end: lineEnd };
      continue;
    }
    if (open && run.startsWith(open.run) && indent.length < open.indent + 4) {
      if (!info.trim()) {
        close({ start: match.index, end: lineEnd - (line.endsWith('\r') ? 1 : 0) });
        continue;
      }
      if (open.trailingRun) close(open.trailingRun);
    }
    if (open || (run.startsWith('`') && info.includes('`'))) continue;
    const body = { start: Math.min(lineEnd + 1, text.length), end: text.length };
    const fence = { start: match.index, end: text.length, marker: indent + run, body };
    fences.push(fence);
    open = { fence, indent: indent.length, run };
  }
  if (open?.trailingRun) close(open.trailingRun);
  return fences;
}

/** Finds the code spans outside `fences`: two equal runs of backticks within one paragraph. */
export function findCodeSpans(text: string, fences: readonly Span[]): Span[] {
  const spans: Span[] = [];
  let offset = 0;
  for (const fence of [...fences, { start: text.length, end: text.length }]) {
    let runs: Span[] = [];
    for (const match of text.slice(offset, fence.start).matchAll(/`+|\n[ \t\r]*\n/g)) {
      const start = offset + match.index;
      if (text[start] === '`') runs.push({ start, end: start + match[0].length });
      else if (runs.length > 0) {
        pairRuns(text, runs, spans);
        runs = [];
      }
    }
    pairRuns(text, runs, spans);
    offset = fence.end;
  }
  return spans;
}

function pairRuns(text: string, runs: readonly Span[], spans: Span[]): void {
  // Knowing the last run of each length spares an unpaired run a search to the paragraph's end.
  const lastOfLength = new Map<number, Span>();
  for (const run of runs) lastOfLength.set(run.end - run.start, run);
  let open: Span | undefined;
  for (const run of runs) {
    const length = run.end - run.start;
    if (open === undefined) {
      const isEscaped = text[run.start - 1] === '\\' && text[run.start - 2] !== '\\';
      if (!isEscaped && lastOfLength.get(length) !== run) open = run;
    } else if (length === open.end - open.start) {
      spans.push({ start: open.start, end: run.end });
      open = undefined;
    }
  }
}
