/** Collects the issues found in a config file, and formats them for the user. */
import { ConfigError, formatPath } from '../../adapter-kit/config-error.ts';
import type { ConfigIssue, ConfigPath } from '../../adapter-kit/config-error.ts';
import { messageOf } from '../../core/errors.ts';
import type { ConfigFile } from './read-file.ts';

const MAX_REPORTED = 10;

export function configError(path: ConfigPath, message: string): ConfigError {
  return new ConfigError('config', [{ path, message }]);
}

/** Tests the shape, since a user's adapter may come with its own copy of this package. */
export function isConfigError(error: unknown): error is ConfigError {
  return error instanceof TypeError && 'issues' in error && Array.isArray(error.issues);
}

/** The issues for an error that was thrown while the section at `at` was checked or loaded. */
export function issuesOf(error: unknown, at: ConfigPath): ConfigIssue[] {
  const issues = isConfigError(error) ? error.issues : [{ path: [], message: messageOf(error) }];
  return issues.map(({ path, message }) => ({ path: [...at, ...path], message }));
}

/** One line for each issue, in the file's order. */
export function formatIssues(
  source: ConfigFile,
  issues: readonly ConfigIssue[],
  redact: (text: string) => string,
): string[] {
  const lines = issues
    .map((issue) => ({ ...issue, line: source.lineOf(issue.path) }))
    .sort((a, b) => (a.line ?? 0) - (b.line ?? 0))
    .slice(0, MAX_REPORTED)
    .map(({ line, path, message }) => {
      const location = [source.name, line].filter(Boolean).join(':');
      return [location, formatPath(path), redact(message)].filter(Boolean).join(': ');
    });
  if (issues.length > MAX_REPORTED) lines.push(`and ${issues.length - MAX_REPORTED} more`);
  return lines;
}
