import { HawserError, messageOf, toFault } from '../../core/errors.ts';
import { isPlainObject } from '../../core/plain-object.ts';

type Redact = (text: string) => string;

/** Anything but plain data, such as a request or a cause, may hold anything. */
function isHarmless(value: unknown, redact: Redact, visited: Set<unknown>): boolean {
  if (typeof value === 'string') return redact(value) === value;
  if (Object(value) !== value || visited.has(value)) return true;
  if (!Array.isArray(value) && !isPlainObject(value)) return false;
  return holdsNoSecret(value, redact, visited.add(value));
}

function holdsNoSecret(holder: object, redact: Redact, visited: Set<unknown>): boolean {
  return Reflect.ownKeys(holder).every((key) => {
    // A stack repeats the message that its error was made with. Its frames hold only paths.
    if (key === 'stack' && holder instanceof Error) {
      return isHarmless(String(holder.stack).replaceAll(/^ +at .*/gm, ''), redact, visited);
    }
    const member = Object.getOwnPropertyDescriptor(holder, key)!;
    return !member.get && isHarmless(member.value, redact, visited);
  });
}

function isSafe(error: unknown, message: string, redact: Redact): error is Error {
  try {
    return (
      error instanceof Error && error.message === message && holdsNoSecret(error, redact, new Set())
    );
  } catch {
    // An error that cannot be examined may hold anything.
    return false;
  }
}

/** The error itself, unless printing it could show a credential: then only its code and text. */
export function toSafeError(error: unknown, redact: Redact): Error {
  const fault = toFault(error, redact);
  return isSafe(error, redact(messageOf(error)), redact) ? error : HawserError.from(fault);
}
