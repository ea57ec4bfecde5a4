import { returnedObjects } from './returned-objects.ts';

export const INLINE = '(inline)';

/** Naming a built-in action may parse a function, and a chart is read many times. */
const builtInNames = new WeakMap<object, string>();

/** What a chart calls an action or a guard. */
export function nameOf(reference: unknown): string {
  if (typeof reference === 'string') return reference;
  const { type, name } = Object(reference) as { type?: string; name?: string };
  if (typeof reference === 'function' && type?.startsWith('xstate.')) {
    if (!builtInNames.has(reference)) builtInNames.set(reference, builtInName(Object(reference)));
    return builtInNames.get(reference)!;
  }
  // A function written in place is named after the key that holds it, which says nothing.
  return type ?? (name && !['actions', 'entry', 'exit', 'guard'].includes(name) ? name : INLINE);
}

export function guardName(guard: unknown): string {
  const { guards, stateValue } = Object(guard) as { guards?: unknown[]; stateValue?: unknown };
  if (stateValue !== undefined) return `stateIn(${JSON.stringify(stateValue)})`;
  return guards ? `${nameOf(guard)}(${guards.map(guardName).join(', ')})` : nameOf(guard);
}

/** Such as `assign(count, name)` or `raise(RETRY)`. It shows keys, event types and ids, never values. */
function builtInName(action: Record<string, unknown>): string {
  const verb = String(action.type).slice('xstate.'.length);
  switch (verb) {
    case 'assign':
      return call(verb, assignedKeys(action.assignment));
    case 'raise':
    case 'emit':
      return call(verb, [eventType(action.event)]);
    case 'sendTo':
      return action.to === '#_parent'
        ? call('sendParent', [eventType(action.event)])
        : call(verb, [action.to, eventType(action.event)]);
    case 'spawnChild':
      return call(verb, [typeof action.src === 'string' ? action.src : action.id]);
    case 'stopChild':
      return call(verb, [action.actorRef]);
    case 'cancel':
      return call(verb, [action.sendId]);
    default:
      return verb;
  }
}

/** A part that is not text is known only at run time, and is shown as an ellipsis. */
function call(verb: string, parts: readonly unknown[]): string {
  if (!parts.some((part) => typeof part === 'string')) return verb;
  return `${verb}(${parts.map((part) => (typeof part === 'string' ? part : '…')).join(', ')})`;
}

function assignedKeys(assignment: unknown): string[] {
  if (typeof assignment !== 'function') return Object.keys(Object(assignment));
  return [...new Set(returnedObjects(assignment)?.flatMap((object) => [...object.keys()]))];
}

function eventType(event: unknown): unknown {
  if (typeof event !== 'function') return Object(event).type;
  const types = new Set(returnedObjects(event)?.map((object) => object.get('type')));
  return types.size === 1 ? [...types][0] : undefined;
}
