// Runs one of the programs that have a method of their own.
import { spawn } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describeMachine } from './machine.mjs';
import { ended } from './processes.mjs';
import { reasonToSkip, servers } from './servers.mjs';

/** Whatever a script forks must end when the script does. Its server is started and stopped here. */
async function execute({ script, args, json }, findings, signal) {
  const running = script.server && (await servers[script.server].start());
  try {
    const file = fileURLToPath(new URL(`../${script.file}`, import.meta.url));
    const child = spawn(process.execPath, [file, ...args], {
      stdio: ['ignore', json ? 2 : 1, 2],
      env: { ...process.env, ...running?.env, HAWSER_BENCH_FINDINGS: findings },
    });
    return (await ended(child, signal)) ?? 1;
  } finally {
    await running?.stop();
  }
}

/** Gives the script's exit code. */
export async function runScript(plan, folder, signal) {
  const { script, args, json } = plan;
  const machine = json && describeMachine(folder);
  const findings = join(folder, 'findings');
  await writeFile(findings, '');

  const skipped = reasonToSkip(script);
  if (skipped) console.error(`Skipped ${script.name}: ${skipped}`);
  const code = skipped ? 0 : await execute(plan, findings, signal);
  if (!json) return code;

  const lines = (await readFile(findings, 'utf8')).split('\n').filter(Boolean);
  const targets = lines.map((line) => JSON.parse(line));
  const isExplained = code === 0 || targets.some(({ verdict }) => verdict === 'missed');
  const failed = isExplained ? undefined : `it ended with code ${code}`;
  const result = { name: script.name, args, skipped, failed, targets };
  console.log(JSON.stringify({ machine, scripts: [result] }, undefined, 2));
  return code;
}
