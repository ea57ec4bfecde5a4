/** Keeps addresses that carry a credential out of what a lookup returns. */

const REMOVED = '[address removed]';
/** Its slashes may be escaped, as in the JSON of a card. */
const ADDRESS = /(?<![a-z\d+.-])[a-z\d+.-]+:\\?\/\\?\/[^\s"'<>]+/gi;
/** A user before the host. */
const USER = /:\\?\/\\?\/[^/?#@]*@/;
/** The name of each parameter of a query or fragment. */
const PARAMETER = /[?&#;]([^?&#;=]*)=/g;
const CREDENTIAL_NAME =
  /token|secret|passw|credential|auth(?!or(?!iz))|cookie|signature|session|ticket|key$|^(sig|sign|jwt|hm|hmac|pwd)$/i;

type Redact = (text: string) => string;

/** Whether `address` has a user, a parameter named like a credential, or a secret of the config's. */
export function carriesCredential(address: string, redact: Redact): boolean {
  if (USER.test(address)) return true;
  // Unescaping also brings out an address that travels within another.
  const plain = address.replace(/%([2-7][\da-f])/gi, (_, hex: string) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  if ([...plain.matchAll(PARAMETER)].some(([, name]) => CREDENTIAL_NAME.test(name!))) return true;
  // Taken apart, because `redact` hides the query of any address, whatever it holds.
  const bare = plain.replaceAll('://', ' ');
  return redact(bare) !== bare;
}

/** Replaces each address in `text` that carries a credential. The rest stays as it was written. */
export function withoutCredentials(text: string, redact: Redact): string {
  return text.replace(ADDRESS, (address) =>
    carriesCredential(address, redact) ? REMOVED : address,
  );
}

/** For error text, where a secret may also stand by itself. */
export function cleanText(text: string, redact: Redact): string {
  return redact(withoutCredentials(text, redact));
}

/** Cleans a field of a segment. One that held nothing but such an address becomes `undefined`. */
export function cleanField(text: string, redact: Redact): string | undefined {
  const cleaned = withoutCredentials(text, redact);
  return cleaned === REMOVED && text !== REMOVED ? undefined : cleaned;
}
