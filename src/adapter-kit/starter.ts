/** What `hawser init` writes and prints for a bundled adapter. It is in that adapter's `starter.ts`. */
export interface Starter {
  /** The adapter's options, as lines of YAML. Credentials are placeholders. */
  readonly options: readonly string[];
  /** Whether those options let the bot reply. If not, its handler prints. */
  readonly replies: boolean;
  /** Each variable that the options name, and where its value comes from. */
  readonly variables: Readonly<Record<string, string>>;
  /** What the platform needs before the bot starts. */
  readonly before?: readonly string[];
  /** How to see the bot at work. */
  readonly after: readonly string[];
}
