// Values as people read them, in the same forms as the gangway command.

export const number = value => value.toLocaleString('en');
export const counted = (count, noun) => `${number(count)} ${noun}${String(count) === '1' ? '' : 's'}`;
export const percent = share => `${Math.round(100 * share)}%`;
export const now = () => Date.now() / 1000;

export function size(mib) {
  if (typeof mib !== 'number') return '';
  const unit = mib >= 1024 ** 2 ? 2 : mib >= 1024 ? 1 : 0;
  return `${Number((mib / 1024 ** unit).toFixed(1))} ${['MiB', 'GiB', 'TiB'][unit]}`;
}

export function duration(seconds) {
  if (seconds < 10) return `${Number(Math.max(seconds, 0).toFixed(1))}s`;
  const whole = Math.round(seconds);
  const parts = [[whole / 86400, 'd'], [whole / 3600 % 24, 'h'], [whole / 60 % 60, 'm'], [whole % 60, 's']]
      .map(([count, unit]) => [Math.floor(count), unit]);
  const first = parts.findIndex(([count]) => count);
  return parts.slice(first, first + 2).filter(([count]) => count).flat().join('');
}

export const moment = seconds => seconds ? new Date(seconds * 1000).toLocaleString('sv') : '';

// node9 comes before node10.
export const byName = new Intl.Collator('en', {numeric: true}).compare;

// A Map from each key to its items.
export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
  return groups;
}

// "0-3,8" for sorted numbers.
export function ranges(numbers) {
  const runs = [];
  for (const value of numbers) {
    if (runs.at(-1)?.[1] === value - 1) runs.at(-1)[1] = value;
    else runs.push([value, value]);
  }
  return runs.map(([first, last]) => first === last ? first : `${first}-${last}`).join(',');
}

// "node[01-03,07],login" for names in any order.
export function nodeList(names) {
  const numbersOf = new Map();
  for (const name of names) {
    const [, stem, digits] = name.match(/^(.*?)(\d*)$/s);
    const key = digits ? stem : `${name},`;
    numbersOf.set(key, numbersOf.get(key) ?? []).get(key).push(digits);
  }
  return [...numbersOf].map(([stem, all]) => {
    if (all.length === 1) return stem.replace(/,$/, '') + all[0];
    const written = new Map(all.map(digits => [Number(digits), digits]));
    return `${stem}[${ranges([...written.keys()].sort((a, b) => a - b)).replace(/\d+/g, value => written.get(Number(value)))}]`;
  }).join(',');
}

// As a ClassAd string literal.
export const quoted = text => `"${text.replace(/[\\"]/g, '\\$&')}"`;

// An attribute's value, without the wrapping of an unevaluated expression.
export function valueText(value) {
  if (typeof value !== 'string') return value === null ? 'undefined' : JSON.stringify(value);
  return (value.match(/^\/Expr\((.*)\)\/$/s)?.[1] ?? value).replaceAll('#pArAlLeLnOdE#', '$(Node)');
}

export const jobId = ad => `${ad.ClusterId}.${ad.ProcId}`;

// The program and its arguments. In the attribute, single quotes group a word, and two of them stand for one.
function commandWords(ad) {
  const words = valueText(ad.Arguments ?? '').match(/(?:'[^']*'|[^ \t\r\n'])+/g) ?? [];
  const unquoted = word => word.replace(/'((?:[^']|'')*)'/g, (_, inside) => inside.replaceAll("''", "'"));
  return [valueText(ad.Cmd ?? ''), ...words.map(unquoted)].map(word => word.replaceAll('$$(DOLLARDOLLAR)', () => '$$'));
}

function shellWord(word) {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  return word.includes("'") && !/["$`\\!]/.test(word) ? `"${word}"` : `'${word.replaceAll("'", `'\\''`)}'`;
}

// As a shell would take it.
export const commandLine = ad => commandWords(ad).map(shellWord).join(' ');

export function jobTitle(ad) {
  const [program, ...words] = commandWords(ad);
  return ad.JobBatchName === undefined ? [program.split('/').pop(), ...words].join(' ') : valueText(ad.JobBatchName);
}

// The local and the scheduler universe take no slot of any node.
export const onSubmitHost = ad => [7, 12].includes(ad.JobUniverse);

export function jobState(ad) {
  if (ad.JobStatus === 2 && ad.Unconfirmed) return 'unconfirmed';
  if (ad.JobStatus === 2 && ad.FindingKinds?.includes?.('hung')) return 'hung';
  if (ad.JobStatus === 4) return ad.ExitCode === 0 ? 'done' : 'failed';
  return {1: 'idle', 2: 'running', 3: 'removed', 5: 'held'}[ad.JobStatus];
}
