import { parseUrl } from './url.ts';

const HIDDEN = '***';
const SECRET_NAME =
  /token|secret|passw|credential|auth|cookie|signature|(api|private)[-_]?key|^key$/i;
/** Hiding every `1` or `on` would make messages unreadable and protect nothing. */
const MIN_SECRET_LENGTH = 4;

/** Whether a member or a parameter with this name probably holds a credential. */
export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

/** Hides what is shaped like a credential: the user and query of an address, and auth schemes. */
export function redact(text: string): string {
  return text
    .replace(/(:\/\/)[^\s/]*@/g, `$1${HIDDEN}@`)
    .replace(/(:\/\/[^\s?#:]*(?::\d+[^\s?#:]*)?\?)[^\s"'<>]+/g, `$1${HIDDEN}`)
    .replace(/\b(Bearer|Basic) [\w.~+/=-]{8,}/g, `$1 ${HIDDEN}`);
}

/** The key of a runtime's `redact` function, for code that shows the errors of its store. */
export const REDACT: unique symbol = Symbol.for('hawser.redact');

/** The credentials that one runtime or endpoint knows of, held in a closure. */
export interface Secrets {
  /** Replaces this value with `shownAs` from now on. */
  add(value: string, shownAs?: string): void;
  /** Hides a config's credentials: values under keys such as `token`, and those inside addresses. */
  learn(config: unknown): void;
  redact: (text: string) => string;
}

export function createSecrets(): Secrets {
  const known = new Map<string, string>();

  function add(value: string, shownAs = HIDDEN): void {
    if (value.length < MIN_SECRET_LENGTH) return;
    known.set(value, shownAs);
    known.set(new URLSearchParams({ v: value }).toString().slice(2), shownAs);
  }

  function learnText(text: string, isSecret: boolean): void {
    if (isSecret) {
      add(text);
      add(text.replace(/^(Bearer|Basic|Bot|Token) /i, ''));
    }
    const url = text.includes('://') && parseUrl(text);
    if (!url) return;
    add(url.password);
    for (const [name, value] of url.searchParams) if (isSecretName(name)) add(value);
  }

  function learn(value: unknown, isSecret: boolean, visited: Set<unknown>): void {
    if (typeof value === 'string' || value instanceof URL) learnText(String(value), isSecret);
    else if (value instanceof Object && !visited.has(value)) {
      visited.add(value);
      for (const [key, child] of Object.entries(value)) {
        learn(child, isSecret || isSecretName(key), visited);
      }
    }
  }

  return {
    add,
    learn: (config) => learn(config, false, new Set()),
    redact(text) {
      // Longest first, so that a secret that contains another is hidden whole.
      const present = [...known].filter(([secret]) => text.includes(secret));
      present.sort(([a], [b]) => b.length - a.length);
      return redact(
        present.reduce((rest, [secret, shownAs]) => rest.split(secret).join(shownAs), text),
      );
    },
  };
}
