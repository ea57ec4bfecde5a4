import { z } from 'zod';

/** An adapter's option for HTTP headers of the user's own. */
export const headersOption = z.record(
  z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/),
  z
    .string()
    .trim()
    .regex(/^[\t -~]*$/, 'must be one line of ASCII'),
  {
    error: ({ code }) =>
      code === 'invalid_key'
        ? 'is not the name of a header. Leave out spaces and the colon.'
        : 'must be names with their values, such as { Authorization: ... }',
  },
);
