// Preloaded into each snippet that runs, so that it can reach only the servers started for it.
import { Socket } from 'node:net';

const allowed = process.env.SNIPPET_HOSTS.split(',');
// oxlint-disable-next-line typescript/unbound-method -- applied to its socket below
const { connect } = Socket.prototype;

Socket.prototype.connect = function (...args) {
  const [{ host, port }] = args.flat();
  if (allowed.includes(`${host}:${port}`)) return connect.apply(this, args);
  console.error(`The snippet tried to reach ${host}:${port}, which is not one of its servers.`);
  process.exit(1);
};
