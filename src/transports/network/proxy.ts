/** Which proxy a request goes through. */
import http from 'node:http';
import https from 'node:https';
import { ConnectionError } from '../../core/connection/failure.ts';
import { JS_RUNTIME } from '../../core/js-runtime.ts';
import { isProxyAddress, PROXY_FORM } from '../../core/network.ts';

type Variables = Readonly<Record<string, string | undefined>>;

export function isSecure({ protocol }: URL): boolean {
  return protocol === 'https:' || protocol === 'wss:';
}

/** `option` is the `proxy` of `NetworkOptions`. */
export function proxyFor(url: URL, option: string | undefined): URL | undefined {
  if (option !== undefined && option !== 'env') return new URL(option);
  // Bun's and Deno's own connections follow the variables without being told to.
  const variables = option === 'env' || JS_RUNTIME !== 'node' ? process.env : variablesOfNode(url);
  return variables && fromVariables(url, variables);
}

/** `--use-env-proxy`, `NODE_USE_ENV_PROXY` and `http.setGlobalProxyFromEnv` all store the variables here. */
function variablesOfNode(url: URL): Variables | undefined {
  const proxyEnvOf = (agent: http.Agent): Variables | undefined => Object(agent).options?.proxyEnv;
  return (
    (isSecure(url) ? proxyEnvOf(https.globalAgent) : undefined) ?? proxyEnvOf(http.globalAgent)
  );
}

/** Reads the variables as Node's `fetch` does, so that our sockets go where its calls go. */
function fromVariables(url: URL, variables: Variables): URL | undefined {
  const names = [
    ...(isSecure(url) ? ['https_proxy', 'HTTPS_PROXY'] : []),
    'http_proxy',
    'HTTP_PROXY',
  ];
  const name = names.find((each) => variables[each]?.trim());
  if (!name || isExempt(url, variables.no_proxy || variables.NO_PROXY || '')) return undefined;
  const value = variables[name]!.trim();
  const address = value.includes('://') ? value : `http://${value}`;
  if (isProxyAddress(address)) return new URL(address);
  throw new ConnectionError(
    'invalid_address',
    `${name} is not the address of an HTTP proxy.`,
    `Write it as ${PROXY_FORM}.`,
    { verdict: { kind: 'fatal' } },
  );
}

/** An entry is `*`, or a host with its subdomains, and perhaps a port. */
function isExempt(url: URL, noProxy: string): boolean {
  const port = url.port || (isSecure(url) ? '443' : '80');
  const names = [url.hostname, `${url.hostname}:${port}`, url.hostname.replace(/^\[|\]$/g, '')];
  return noProxy
    .toLowerCase()
    .split(/[\s,]/)
    .filter(Boolean)
    .map((entry) => entry.replace(/^\*?\./, ''))
    .some((entry) => entry === '*' || names.some((name) => `.${name}`.endsWith(`.${entry}`)));
}
