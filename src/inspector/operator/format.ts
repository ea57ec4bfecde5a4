/** Formats durations, counts and long texts for people to read. */

const UNITS: [name: string, seconds: number][] = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
];

/** The two largest units, such as `3m 20s`. */
export function formatDuration(ms: number): string {
  const total = Math.max(0, Math.round(ms / 1000));
  const index = UNITS.findIndex(([, seconds]) => total >= seconds);
  if (index < 0) return `${total}s`;
  const [name, size] = UNITS[index]!;
  const [nextName, nextSize] = UNITS[index + 1] ?? ['s', 1];
  return `${Math.floor(total / size)}${name} ${Math.floor((total % size) / nextSize)}${nextName}`;
}

export function fromNow(time: number, now: number): string {
  return time > now ? `in ${formatDuration(time - now)}` : 'now';
}

/** The start of a long text, and how many characters are left out. No character is split. */
export function truncate(text: string, max: number): { shown: string; omitted: number } {
  let length = 0;
  let end = 0;
  for (const character of text) if (++length <= max) end += character.length;
  // A slice would keep the whole text in memory for as long as it lives.
  return { shown: Array.from(text.slice(0, end)).join(''), omitted: Math.max(0, length - max) };
}

export function pluralize(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
