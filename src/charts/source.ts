const WIDTH = 100;

/** JavaScript to be written as it is. Only our own constants may go in one. */
export class Code {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** Writes JSON data as a JavaScript literal, on one line wherever it fits. */
export function toSource(value: unknown, indent = '', used = indent.length): string {
  if (value instanceof Code) return value.text;
  if (typeof value !== 'object' || value === null) return literal(value);

  const inner = `${indent}  `;
  const isArray = Array.isArray(value);
  const items = Object.entries(value).map(([key, item]) => {
    const name = isArray ? '' : `${propertyName(key)}: `;
    return name + toSource(item, inner, inner.length + name.length);
  });
  if (items.length === 0) return isArray ? '[]' : '{}';
  const line = isArray ? `[${items.join(', ')}]` : `{ ${items.join(', ')} }`;
  if (used + line.length < WIDTH && !line.includes('\n')) return line;
  const lines = items.map((item) => `${inner}${item},\n`).join('');
  return isArray ? `[\n${lines}${indent}]` : `{\n${lines}${indent}}`;
}

/** `<` is escaped so that no name can end a script element that the source is pasted into. */
function literal(value: unknown): string {
  return JSON.stringify(value).replaceAll('<', '\\u003c');
}

function propertyName(key: string): string {
  if (key === '__proto__') return `[${literal(key)}]`;
  return /^[a-z_$][\w$]*$/i.test(key) ? key : literal(key);
}
