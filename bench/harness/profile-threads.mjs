// Loaded first in a profiled process. The store's thread asks for no flags, and so would go unseen.
import { syncBuiltinESMExports } from 'node:module';
import threads from 'node:worker_threads';

const flags = process.execArgv.filter((flag) => flag.startsWith('--cpu-prof'));

threads.Worker = class extends threads.Worker {
  constructor(file, options) {
    super(file, { ...options, execArgv: [...(options?.execArgv ?? []), ...flags] });
  }
};
syncBuiltinESMExports();
