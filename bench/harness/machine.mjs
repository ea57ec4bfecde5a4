import { closeSync, fsyncSync, openSync, readFileSync, rmSync, writeSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, type } from 'node:os';
import { join } from 'node:path';
import { servers } from './servers.mjs';
import { median } from './statistics.mjs';

function syncMs(folder) {
  const path = join(folder, 'sync');
  const file = openSync(path, 'w');
  const times = Array.from({ length: 200 }, () => {
    const startedAt = performance.now();
    writeSync(file, Buffer.alloc(4096), 0, 4096, 0);
    fsyncSync(file);
    return performance.now() - startedAt;
  });
  closeSync(file);
  rmSync(path);
  return median(times);
}

/** What a reader needs to know to compare these figures with others. */
export function describeMachine(folder) {
  const manifest = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8'));
  const { hawser: _, ...peers } = manifest.dependencies;
  const found = Object.entries(servers).map(([name, { version }]) => [name, version]);
  return {
    node: process.versions.node,
    system: type(),
    cores: availableParallelism(),
    cpu: cpus()[0]?.model.trim(),
    load: loadavg()[0],
    syncMs: syncMs(folder),
    versions: { ...peers, ...Object.fromEntries(found) },
  };
}
