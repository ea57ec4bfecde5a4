// The results that the page is written from: the latest of each scenario, and of each script's findings.
import { scenarios, scripts } from '../scenarios.mjs';

export const NO_RESULTS = { scenarios: [], scripts: [] };

function expectFitToPublish(run) {
  if (run.isStandard === false)
    throw new Error(
      'It ran with --size, --only, --set, --profile or under 3 rounds. Run it plain.',
    );
  const parts = run.scripts ?? run.scenarios.flatMap(({ contestants }) => contestants);
  const broken = parts.find(({ failed }) => failed);
  if (broken) throw new Error(`"${broken.name}" failed, as ${broken.failed}. Run it again.`);
}

/** In the order of `listed`, without any that it no longer has. */
function inOrderOf(listed, entries) {
  return Object.keys(listed).flatMap((name) => entries.filter((entry) => entry.name === name));
}

/** A script may have parts that run separately, which its first argument names. */
const partOf = ({ name, args: [part] }) => (/^[a-z]/.test(part ?? '') ? part : `all of ${name}`);

function replaces(later, earlier) {
  if (later.name !== earlier.name) return false;
  if (!later.args) return true;
  const parts = [partOf(later), partOf(earlier)];
  return parts[0] === parts[1] || parts.some((part) => part.startsWith('all'));
}

/** What `run` measured replaces the same in `kept`. Each entry remembers its machine. */
export function merge(kept, run, { isPreview = false } = {}) {
  if (!run?.machine || !Array.isArray(run.scenarios ?? run.scripts))
    throw new Error('It holds no results of the benchmark.');
  if (!isPreview) expectFitToPublish(run);

  function updated(earlier, later = []) {
    const rest = earlier.filter((old) => !later.some((entry) => replaces(entry, old)));
    return [...rest, ...later.map((entry) => ({ ...entry, machine: run.machine }))];
  }
  return {
    scenarios: inOrderOf(scenarios, updated(kept.scenarios, run.scenarios)),
    scripts: inOrderOf(scripts, updated(kept.scripts, run.scripts)),
  };
}
