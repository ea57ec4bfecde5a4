export type Primitive = string | number | bigint | boolean | null | undefined;

/** A TypeScript type, as far as it matters for making a value of it. */
export type DeclaredType =
  /** `unknown` also stands for `any`, for a type that was not understood, and for one that contains itself. */
  | { readonly kind: 'unknown' }
  | { readonly kind: 'string' | 'number' | 'boolean' | 'date' | 'error' | 'function' | 'actor' }
  | { readonly kind: 'literal'; readonly value: Primitive }
  | { readonly kind: 'union'; readonly options: readonly DeclaredType[] }
  | { readonly kind: 'tuple'; readonly items: readonly DeclaredType[] }
  /** For `record` and `map`, `item` is the type of the values. */
  | { readonly kind: 'array' | 'set' | 'record' | 'map'; readonly item: DeclaredType }
  /** An optional field is a union whose last option is `undefined`. */
  | { readonly kind: 'object'; readonly fields: ReadonlyMap<string, DeclaredType> };

/** What a machine's source code says about the values that it takes. */
export interface SourceFacts {
  /** The payload of each event, without `type`. Several declarations of one event make a union. */
  readonly events: ReadonlyMap<string, DeclaredType>;
  readonly input: DeclaredType | undefined;
  readonly context: DeclaredType | undefined;
  /** What each actor finishes with, by the name or id that the machine gives it. */
  readonly outputs: ReadonlyMap<string, DeclaredType>;
  /**
   * Values to try for any field or variable of this name, from what the code compares it with.
   * Those most likely to count as valid come first, and those on the other side of each comparison follow.
   */
  valuesFor(name: string): readonly Primitive[];
  /** The lengths that the code compares a list or string of this name with, and their neighbours. */
  lengthsFor(name: string): readonly number[];
  /** The values of `valuesFor` for every name, and for comparisons whose subject has no name. */
  readonly values: readonly Primitive[];
  /** The short texts and the numbers that the code passes to functions or keeps in lists, where a comparison may hide. */
  readonly literals: readonly Primitive[];
}
