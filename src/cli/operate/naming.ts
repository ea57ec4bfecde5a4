/**
 * What a conversation's name on the command line means. `42` may be of any kind, and `a/b` is either
 * a thread, as the tables print it, or an id with a slash.
 */
import type { EndpointPlan } from '../../core/adapter.ts';
import { conversationOf, laneOf } from '../../core/lanes.ts';
import type { Conversation } from '../../core/message.ts';
import { OptionsError } from '../../core/options.ts';

export interface Naming {
  kind?: Conversation['kind'] | undefined;
  thread?: string | undefined;
}

export type Reading = Omit<Conversation, 'endpoint'>;

const KINDS = ['channel', 'private', 'group'] as const;

/** A name such as `private:42`, which the tables print, gives the kind as well as the id. */
export function splitKind(name: string, { kind }: Naming): { kind: Naming['kind']; id: string } {
  const [, prefix, rest] = (!kind && /^(private|group):(.+)$/s.exec(name)) || [];
  return { kind: kind ?? (prefix as Naming['kind']), id: rest ?? name };
}

/** The conversation whose name the tables would print like this, if there can be one. */
function asPrinted(name: string, { thread }: Naming): Reading | undefined {
  const reading = conversationOf(name);
  if (laneOf(reading) !== name || reading.id === '' || reading.threadId === '') return undefined;
  if (thread === undefined) return reading;
  return reading.threadId === undefined ? { ...reading, threadId: thread } : undefined;
}

/** Every conversation that a name may mean. With `--kind`, the name is the platform's id and no more. */
export function readingsOf(name: string, naming: Naming): Reading[] {
  if (name.trim() === '' || naming.thread?.trim() === '')
    throw new OptionsError("The conversation's name is blank. Give its id, such as help or 42.");
  const threadId = naming.thread;
  if (naming.kind) return [{ kind: naming.kind, id: name, threadId }];
  const { kind, id } = splitKind(name, naming);
  const printed = asPrinted(name, naming);
  const readings = [
    ...(kind ? [{ kind, id, threadId }] : []),
    ...(printed ? (kind ? [printed] : KINDS.map((each) => ({ ...printed, kind: each }))) : []),
    ...KINDS.map((each) => ({ kind: each, id: name, threadId })),
  ];
  return [...new Map(readings.map((reading) => [laneOf(reading), reading])).values()];
}

function quote(word: string): string {
  return /^[\w.,:/@%+=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** The arguments that mean this conversation and no other. */
function toArguments({ kind, id, threadId }: Reading): string {
  const thread = threadId === undefined ? '' : ` --thread ${quote(threadId)}`;
  return `${quote(id)} --kind ${kind}${thread}`;
}

/**
 * The one conversation that a command may change. What is stored can confirm a reading or cast doubt
 * on it, but never gives the kind: user 42 may have nothing stored, while group 42 has.
 */
export async function chooseReading(
  name: string,
  naming: Naming,
  { kindOf }: Pick<EndpointPlan, 'kindOf'>,
  hasAnything: (lane: string) => Promise<boolean>,
): Promise<Reading> {
  const readings = readingsOf(name, naming);
  if (readings.length === 1) return readings[0]!;
  const given = splitKind(name, naming);
  const printed = asPrinted(name, naming);

  /** Whether the name or the adapter gives this reading's kind. */
  function isOfKnownKind({ kind, id }: Reading): boolean {
    if (given.kind) return kind === given.kind && id !== name;
    return kind === (kindOf ? kindOf(id) : 'channel');
  }

  const likely = readings.filter(isOfKnownKind);
  const stored: Reading[] = [];
  for (const reading of readings) if (await hasAnything(laneOf(reading))) stored.push(reading);
  const [only, another] = stored.length > 0 ? stored : likely;
  const isPrinted = only && printed && laneOf(only) === laneOf(printed);
  if (only && !another && (isPrinted || likely.includes(only))) return only;

  const offered = readings.filter(
    (each) => stored.includes(each) || likely.includes(each) || stored.length + likely.length === 0,
  );
  const lines = offered.map(
    (each) => `  ${toArguments(each)}${stored.includes(each) ? '' : '   (nothing is stored)'}`,
  );
  const problem = `"${name}" may mean more than one conversation, so nothing was changed. Say which:`;
  throw new OptionsError([problem, ...lines].join('\n'));
}
