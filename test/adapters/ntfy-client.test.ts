import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { createClient, locateServer } from '../../src/adapters/ntfy/client.ts';
import { serve } from '../support/http.ts';

function* endless() {
  for (;;) yield Buffer.alloc(1024 * 1024, ' ');
}

test.each([
  [200, 'not in the format of ntfy'],
  [404, 'ntfy answered 404. Check the url.'],
])('a %i whose body never ends is given up at a limit', async (status, message) => {
  const { url } = await serve((_, response) => {
    Readable.from(endless()).pipe(response.writeHead(status));
  });
  const client = createClient(locateServer({ url }), Date.now);
  await expect(client.publish('help', 'hi')).rejects.toThrow(message);
});
