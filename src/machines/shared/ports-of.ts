/** The `input` of a child that works with its parent's ports. */
export function portsOf<Ports>({ context }: { context: { ports: Ports } }): Ports {
  return context.ports;
}
