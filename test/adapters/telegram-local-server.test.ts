import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { telegram } from 'hawser/adapters/telegram';
import { describe, expect, it } from 'vitest';
import { tempFolder } from '../support/folder.ts';
import { startTelegram, TOKEN } from '../support/telegram-server.ts';
import { startWatchedBot } from '../support/watched-bot.ts';

/** Resolves a file on a server whose `--dir` is `files`, beside a folder that is not its own. */
async function resolve(file: string, config: (localFiles: string) => object) {
  const root = tempFolder({ [`files/${TOKEN}/photo`]: 'picture', 'files-private/key': 'secret' });
  const folder = join(root, 'files');
  symlinkSync(join(root, 'files-private/key'), join(folder, TOKEN, 'link'));
  const server = await startTelegram();
  server.settings.localFolder = folder;
  const bot = await startWatchedBot(telegram({ ...server.config, ...config(folder) }));
  const result = await bot.runtime.resolveContent({
    kind: 'media',
    conversation: {
      endpoint: { id: 'telegram~default', adapter: 'telegram' },
      kind: 'private',
      id: '7',
    },
    media: { kind: 'file', value: file },
  });
  expect(JSON.stringify(result)).not.toContain('made-up');
  return result;
}

describe('a Bot API server run with --local', () => {
  const allowed = (localFiles: string) => ({ localFiles });
  const naming = (option: string) => expect.stringContaining(option);

  it('has its files read from the folder that the config names', async () => {
    expect(await resolve('photo', allowed)).toMatchObject({
      value: { kind: 'base64', value: btoa('picture') },
    });
  });

  it('has none read otherwise, and the failure names the option', async () => {
    expect(await resolve('photo', () => ({}))).toMatchObject({
      status: 'forbidden',
      message: naming('localFiles'),
    });
  });

  it.each(['../../files-private/key', 'link', '.'])('cannot have %s read', async (file) => {
    expect(await resolve(file, allowed)).toMatchObject({ status: 'forbidden' });
  });

  it('names a file that is missing or too large', async () => {
    expect(await resolve('gone', allowed)).toMatchObject({ message: naming('ENOENT') });
    const limited = (localFiles: string) => ({ localFiles, maxDownloadBytes: 6 });
    expect(await resolve('photo', limited)).toMatchObject({ message: naming('maxDownloadBytes') });
  });
});
