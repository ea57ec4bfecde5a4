import type { DeclaredType, Primitive } from './types.ts';

export const UNKNOWN: DeclaredType = { kind: 'unknown' };

const MAX_OPTIONS = 500;

export function literal(value: Primitive): DeclaredType {
  return { kind: 'literal', value };
}

export function object(fields: Iterable<readonly [string, DeclaredType]>): DeclaredType {
  return { kind: 'object', fields: new Map(fields) };
}

export function optionsOf(type: DeclaredType): readonly DeclaredType[] {
  return type.kind === 'union' ? type.options : [type];
}

export function fieldsOf(type: DeclaredType): [string, DeclaredType][] {
  return type.kind === 'object' ? [...type.fields] : [];
}

export function literalsOf(type: DeclaredType): Primitive[] {
  return optionsOf(type).flatMap((option) => (option.kind === 'literal' ? [option.value] : []));
}

/** A flat union without repeats, with `undefined` last. */
export function union(types: readonly DeclaredType[]): DeclaredType {
  const options: DeclaredType[] = [];
  for (const option of types.flatMap(optionsOf).slice(0, MAX_OPTIONS)) {
    if (!options.some((other) => isSame(option, other))) options.push(option);
  }
  options.sort((a, b) => Number(isUndefined(a)) - Number(isUndefined(b)));
  return options.length > 1 ? { kind: 'union', options } : (options[0] ?? UNKNOWN);
}

export function optional(type: DeclaredType): DeclaredType {
  return union([type, literal(undefined)]);
}

export function without(type: DeclaredType, ...values: Primitive[]): DeclaredType {
  return union(
    optionsOf(type).filter((option) => option.kind !== 'literal' || !values.includes(option.value)),
  );
}

/** Changes the fields of each object in a union. A field for which `change` returns nothing is dropped. */
export function mapFields(
  type: DeclaredType,
  change: (field: DeclaredType, name: string) => DeclaredType | undefined,
): DeclaredType {
  const changeAll = (option: DeclaredType): DeclaredType =>
    object(
      fieldsOf(option).flatMap(([name, field]) => {
        const changed = change(field, name);
        return changed ? [[name, changed] as const] : [];
      }),
    );
  return union(
    optionsOf(type).map((option) => (option.kind === 'object' ? changeAll(option) : option)),
  );
}

export function intersect(left: DeclaredType, right: DeclaredType): DeclaredType {
  const both = (a: DeclaredType, b: DeclaredType): DeclaredType[] => {
    if (a.kind === 'object' && b.kind === 'object') {
      const shared = fieldsOf(b).map(
        ([name, field]) => [name, intersect(a.fields.get(name) ?? UNKNOWN, field)] as const,
      );
      return [object([...a.fields, ...shared])];
    }
    if (fits(a, b)) return [a];
    if (fits(b, a)) return [b];
    // A branded string is a string, and an object with an index signature is an object.
    if (a.kind === 'object') return [b.kind === 'record' ? a : b];
    if (b.kind === 'object') return [a.kind === 'record' ? b : a];
    return [];
  };
  return union(optionsOf(left).flatMap((a) => optionsOf(right).flatMap((b) => both(a, b))));
}

/** `type[key]` */
export function indexed(type: DeclaredType, key: DeclaredType): DeclaredType {
  const names = literalsOf(key).map(String);
  return union(
    optionsOf(type).flatMap((option) => {
      if ('item' in option) return [option.item];
      const fields = option.kind === 'tuple' ? Object.entries(option.items) : fieldsOf(option);
      return fields
        .filter(([name]) => names.length === 0 || names.includes(name))
        .map(([, field]) => field);
    }),
  );
}

/** Whether a value of `type` is also one of `wanted`. */
export function fits(type: DeclaredType, wanted: DeclaredType): boolean {
  if (type.kind === 'union') return type.options.every((option) => fits(option, wanted));
  if (wanted.kind === 'union') return wanted.options.some((option) => fits(type, option));
  if (wanted.kind === 'unknown') return true;
  if (type.kind === 'literal') {
    return wanted.kind === 'literal'
      ? type.value === wanted.value
      : typeof type.value === wanted.kind;
  }
  if (type.kind !== 'object' || wanted.kind !== 'object') return type.kind === wanted.kind;
  return fieldsOf(wanted).every(([name, field]) =>
    fits(type.fields.get(name) ?? literal(undefined), field),
  );
}

function isUndefined(type: DeclaredType): boolean {
  return type.kind === 'literal' && type.value === undefined;
}

function isSame(a: DeclaredType, b: DeclaredType | undefined): boolean {
  if (a === b) return true;
  if (a.kind !== b?.kind) return false;
  if ('value' in a && 'value' in b) return a.value === b.value;
  if ('item' in a && 'item' in b) return isSame(a.item, b.item);
  const [ours, theirs] = [partsOf(a), partsOf(b)];
  return (
    ours.size === theirs.size && [...ours].every(([key, part]) => isSame(part, theirs.get(key)))
  );
}

function partsOf(type: DeclaredType): ReadonlyMap<string, DeclaredType> {
  if (type.kind === 'object') return type.fields;
  return new Map(
    Object.entries(type.kind === 'tuple' ? type.items : type.kind === 'union' ? type.options : []),
  );
}
