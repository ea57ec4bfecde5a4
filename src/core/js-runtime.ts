/** Which program runs this code. Bun and Deno offer Node's modules, and differ in a few details. */
export const JS_RUNTIME: 'node' | 'bun' | 'deno' =
  'Bun' in globalThis ? 'bun' : 'Deno' in globalThis ? 'deno' : 'node';
