import type { StateValue } from 'xstate';
import { leavesOf } from '../../charts/graph.ts';
import { HawserError } from '../../core/errors.ts';
import { SAMPLE_ERROR } from './drive.ts';
import { fingerprint } from './fingerprint.ts';
import { describeFailure, pathThrough, type Edge, type Space } from './space.ts';
import { nameOf } from './step.ts';
import type { Cause } from './types.ts';

const MAX_PAYLOAD_CHARACTERS = 100;

/** A state value as dotted paths: `open.idle`, or `link.up & pump.busy` for parallel states. */
export function formatValue(value: StateValue): string {
  return leavesOf(value).join(' & ') || '(root)';
}

export function formatCause(cause: Cause): string {
  let payload: unknown;
  if (cause.kind === 'init') payload = cause.input;
  else if (cause.kind === 'event') {
    const { type: _, ...fields } = cause.event;
    if (Object.keys(fields).length > 0) payload = fields;
  } else if (cause.kind !== 'after' && Object(cause.value).message !== SAMPLE_ERROR) {
    payload = cause.value;
  }
  if (payload === undefined) return nameOf(cause);
  const text = fingerprint(payload);
  const cut = text.length > MAX_PAYLOAD_CHARACTERS;
  return `${nameOf(cause)} ${cut ? `${text.slice(0, MAX_PAYLOAD_CHARACTERS)}…` : text}`;
}

/** One numbered line per step. `last` is a final cause that made the machine throw. */
export function formatPath(path: readonly Edge[], last?: Cause): string {
  const lines = path.map(({ step }) => {
    const effects = step.effects.map(({ name }) => name).join(', ');
    return `${formatCause(step.cause)} → ${formatValue(step.to.value)}${effects && ` (${effects})`}`;
  });
  if (last) lines.push(formatCause(last));
  return lines.map((line, index) => `\n  ${index + 1}. ${line}`).join('');
}

/** Throws for the nearest step that made the machine throw, if there is one. */
export function refuseFailures({ chart, failures: [failure] }: Space): void {
  if (!failure) return;
  throw new HawserError(
    'machine_threw',
    `"${chart.id}" failed: ${describeFailure(failure)}\nIf it needs input or a payload, give a sample in \`input\`, \`events\`, \`outputs\` or \`errors\`.`,
    `Shortest path:${formatPath(pathThrough(failure.source?.via), failure.cause)}`,
    { cause: failure.error },
  );
}
