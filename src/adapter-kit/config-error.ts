import { z } from 'zod';
import { describeIssues, OptionsError } from '../core/options.ts';

export type ConfigPath = readonly (string | number)[];

export interface ConfigIssue {
  readonly path: ConfigPath;
  readonly message: string;
}

/** A path as people write it: `endpoints[1].topics`. */
export function formatPath(path: ConfigPath): string {
  return z.core.toDotPath([...path]);
}

/** Problems in a configuration. Each keeps its path, so that its line in the file can be found. */
export class ConfigError extends OptionsError {
  readonly issues: readonly ConfigIssue[];

  constructor(where: string, issues: readonly ConfigIssue[]) {
    super(describeIssues(where, issues));
    this.issues = issues;
  }
}
