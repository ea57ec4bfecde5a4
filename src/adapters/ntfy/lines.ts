import { MAX_ANSWER_BYTES } from '../../adapter-kit/json-api.ts';

/** The lines of a body that are not empty. Only one is held at a time, and it has a limit. */
export async function* readLines(body: AsyncIterable<Uint8Array> | null): AsyncIterable<string> {
  const decoder = new TextDecoder();
  let line = '';
  for await (const bytes of body ?? []) {
    const [rest, ...next] = decoder.decode(bytes, { stream: true }).split('\n');
    line += rest;
    if (line.length > MAX_ANSWER_BYTES)
      throw new Error('The answer has a line over 16 MiB, which ntfy never sends. Check the url.');
    for (const start of next) {
      if (line.trim()) yield line;
      line = start;
    }
  }
  if (line.trim()) yield line;
}
