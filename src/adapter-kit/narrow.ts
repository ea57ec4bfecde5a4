/** Narrows a message, an event or a turn to one platform's own types. */
import type { EndpointRef } from '../core/message.ts';

type OnEndpoint = { readonly endpoint: EndpointRef };

/** `Value`, with the platform's types for whichever of `raw` and `client` it has. */
export type Narrowed<Value, Id, Raw, Client> = Value extends unknown
  ? {
      [Key in keyof Value]: Key extends 'raw'
        ? Raw
        : Key extends 'client'
          ? Client
          : Key extends 'endpoint'
            ? EndpointRef & { readonly adapter: Id }
            : Value[Key];
    }
  : never;

/** Tells whether a message, an event, a turn or a control is on this platform, and types its `raw` or `client`. */
export type PlatformGuard<Id, Raw, Client> = <Value extends OnEndpoint>(
  value: Value | NoInfer<Narrowed<Value, Id, Raw, Client>>,
) => value is Narrowed<Value, Id, Raw, Client>;

export function createGuard<Id extends string, Raw, Client>(
  id: Id,
): PlatformGuard<Id, Raw, Client> {
  const guard = ({ endpoint }: OnEndpoint): boolean => endpoint.adapter === id;
  return guard as PlatformGuard<Id, Raw, Client>;
}
