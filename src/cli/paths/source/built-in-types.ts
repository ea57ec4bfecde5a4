import {
  fits,
  literalsOf,
  mapFields,
  object,
  optional,
  optionsOf,
  union,
  UNKNOWN,
  without,
} from './type-algebra.ts';
import type { DeclaredType } from './types.ts';

/** The meaning of a type that TypeScript or XState declares. */
export function builtInType(
  name: string,
  [first = UNKNOWN, second = UNKNOWN]: readonly DeclaredType[],
): DeclaredType {
  if (
    /^(Any|Unknown)?Actor(Ref.*)?$|^(Callback|Promise|Observable|Transition)ActorRef$/.test(name)
  ) {
    return { kind: 'actor' };
  }
  if (/^(Type|Range|Syntax)?Error$/.test(name)) return { kind: 'error' };
  switch (name) {
    case 'Date':
      return { kind: 'date' };
    case 'Function':
    case 'VoidFunction':
      return { kind: 'function' };
    case 'String':
    case 'Uppercase':
    case 'Lowercase':
    case 'Capitalize':
      return { kind: 'string' };
    case 'Number':
      return { kind: 'number' };
    case 'Boolean':
      return { kind: 'boolean' };
    case 'Array':
    case 'ReadonlyArray':
    case 'Iterable':
      return { kind: 'array', item: first };
    case 'Set':
    case 'ReadonlySet':
      return { kind: 'set', item: first };
    case 'Map':
    case 'ReadonlyMap':
      return { kind: 'map', item: second };
    case 'Record': {
      const keys = literalsOf(first);
      return keys.length > 0
        ? object(keys.map((key) => [String(key), second]))
        : { kind: 'record', item: second };
    }
    case 'Promise':
    case 'PromiseLike':
    case 'Awaited':
    case 'Readonly':
    case 'NoInfer':
      return first;
    case 'Partial':
      return mapFields(first, optional);
    case 'Required':
      return mapFields(first, (field) => without(field, undefined));
    case 'NonNullable':
      return without(first, undefined, null);
    case 'Pick':
    case 'Omit': {
      const keys = literalsOf(second).map(String);
      return mapFields(first, (field, key) =>
        keys.includes(key) === (name === 'Pick') ? field : undefined,
      );
    }
    case 'Extract':
    case 'Exclude':
      return union(
        optionsOf(first).filter((option) => fits(option, second) === (name === 'Extract')),
      );
    default:
      return UNKNOWN;
  }
}
