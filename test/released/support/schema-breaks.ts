// Compares two JSON Schemas of the config file.

type Schema = ReturnType<typeof JSON.parse>;

const LOWER_BOUNDS = ['minimum', 'exclusiveMinimum', 'minLength', 'minItems', 'minProperties'];
const UPPER_BOUNDS = ['maximum', 'exclusiveMaximum', 'maxLength', 'maxItems', 'maxProperties'];
const EXACT = ['pattern', 'format', 'const', '$ref'];

const alternativesOf = (schema: Schema): Schema[] =>
  (schema.anyOf ?? schema.oneOf)?.flatMap(alternativesOf) ?? [schema];

function narrowedKeywords(was: Schema, is: Schema) {
  const hasAll = (key: string) =>
    key in was && [was[key]].flat().every((value) => [is[key]].flat().includes(value));
  return [
    ...LOWER_BOUNDS.filter((key) => is[key] > (was[key] ?? -Infinity)),
    ...UPPER_BOUNDS.filter((key) => is[key] < (was[key] ?? Infinity)),
    ...EXACT.filter((key) => key in is && is[key] !== was[key]),
    ...['type', 'enum'].filter((key) => key in is && !hasAll(key)),
  ];
}

function compare(was: Schema, is: Schema, at: string) {
  const narrowed = narrowedKeywords(was, is).map((key) => `${at} has a narrower ${key}`);
  const required = (is.required ?? [])
    .filter((key: string) => !was.required?.includes(key))
    .map((key: string) => `${at}.${key} is required`);
  const named = ['properties', 'definitions', '$defs'].flatMap((group) =>
    Object.entries(was[group] ?? {}).flatMap(([key, old]) =>
      key in (is[group] ?? {})
        ? findSchemaBreaks(old, is[group][key], `${at}.${key}`)
        : [`${at}.${key} is gone`],
    ),
  );
  const rest = ['items', 'additionalProperties', 'propertyNames'].flatMap((key) =>
    key in is ? findSchemaBreaks(was[key] ?? {}, is[key], `${at}.*`) : [],
  );
  return [...narrowed, ...required, ...named, ...rest];
}

/** What `released` accepted and `current` refuses. */
export function findSchemaBreaks(released: Schema, current: Schema, at = 'config'): string[] {
  if (released === false || current === true) return [];
  if (current === false) return [`${at} is refused`];
  return alternativesOf(Object(released)).flatMap((was) => {
    const all = alternativesOf(current);
    const alike = all.filter(({ type }) => type === was.type);
    return (alike.length > 0 ? alike : all)
      .map((is) => compare(was, is, at))
      .toSorted((a, b) => a.length - b.length)[0]!;
  });
}
