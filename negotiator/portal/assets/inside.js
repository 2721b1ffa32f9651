// What goes on inside a job: its findings, what its ranks use and where they are in their program, and its steps.
import {redraw} from './actions.js';
import {get} from './api.js';
import {h} from './dom.js';
import {bar, faint, findings, nodeLink, section, table} from './parts.js';
import {counted, duration, jobId, moment, now, number, onSubmitHost, percent, ranges, size} from './words.js';

const mostRows = 16;
const mostSquares = 2048;
const mostStacks = 16;
const gangUniverse = 11;

// A look takes from half a second to many, so the page does not wait for it. These are the latest, of one attempt
// and for one user.
let looks = {};

async function look(job, stacks) {
  const own = looks;
  own.busy = stacks ? 'stacks' : 'figures';
  own.stacksWanted = false;
  const seen = await get(`/v1/jobs/${jobId(job)}/inspection`, {stacks, step: own.step})
      .catch(error => ({problem: error.message, forbidden: error.status === 403}));
  own[own.busy] = {...seen, time: now()};
  own.busy = null;
  // A wide gang is asked less often.
  own.next = seen.forbidden ? Infinity : now() + Math.max(2, (seen.ranks?.length ?? 0) / 100);
  if (own === looks) redraw();
}

function lookIfDue(job) {
  if (job.JobStatus !== 2 || looks.busy) return;
  if (looks.stacksWanted || (looks.wanted && now() >= looks.next)) look(job, looks.stacksWanted);
}

// A look at a single job starts a process there, which counts as the job's. So that is left to its user.
export function watch(job, user) {
  const key = `${user} ${jobId(job)} ${job.JobStatus} ${job.NumJobStarts}`;
  if (looks.key !== key) looks = {key, next: 0, order: 'rank', wanted: job.JobUniverse === gangUniverse};
  lookIfDue(job);
}

function choice(job, label, change, props) {
  const onclick = () => {
    change();
    lookIfDue(job);
    redraw();
  };
  return h('button', {key: label, type: 'button', onclick, ...props}, label);
}

const orders = {
  'rank': rank => rank.rank,
  'least CPU': rank => rank.cpu,
  'most CPU': rank => -rank.cpu,
  'most memory': rank => -rank.memory,
};
const rate = bytes => bytes < 1024 ? '0' : bytes < 1024 ** 2 ? `${Math.round(bytes / 1024)} KiB/s` : `${size(bytes / 1024 ** 2)}/s`;

function useOfRanks(job, {ranks}, sampled) {
  const busiest = ranks.reduce((most, rank) => Math.max(most, rank.cpu), 1);
  const inMpi = new Map(sampled?.ranks?.filter(rank => rank.samples && rank.step === ranks[0].step)
      .map(rank => [rank.rank, rank.shares.mpi]));
  const columns = [
    ['Rank', rank => rank.rank],
    ['Node', rank => nodeLink(rank.node)],
    ['CPU', rank => [percent(rank.cpu), bar(rank.cpu / busiest)]],
    ['Memory', rank => size(rank.memory), 'number'],
    ['Read', rank => rate(rank.read_rate), 'number wide'],
    ['Write', rank => rate(rank.write_rate), 'number wide'],
    inMpi.size > 0 && ['In MPI', rank => inMpi.has(rank.rank) && percent(inMpi.get(rank.rank)), 'number'],
    ['Program', rank => `${rank.program} (${rank.pid})`, 'wide'],
  ].filter(Boolean);
  const figure = orders[looks.order];
  const square = rank => h('span', {class: 'square', style: `--used: ${percent(rank.cpu / busiest)}`,
    title: `Rank ${rank.rank} on ${rank.node}: ${percent(rank.cpu)} CPU, ${size(rank.memory)}`});
  return [
    ranks.length > mostRows && [
      ranks.length <= mostSquares && h('div', {class: 'squares'}, ranks.map(square)),
      h('p', {class: 'buttons'}, `${mostRows} of ${number(ranks.length)} ranks, by`, Object.keys(orders).map(order =>
        choice(job, order, () => looks.order = order, {'aria-pressed': String(order === looks.order)}))),
    ],
    table('Use by rank', columns, [...ranks].sort((a, b) => figure(a) - figure(b)).slice(0, mostRows), rank => rank.rank),
  ];
}

// Step 0 is a batch job's script. The ranks of its own mpirun have no step.
function stepChoices(job, {steps, ranks}) {
  const pick = step => () => Object.assign(looks, {step, next: 0, stacks: null});
  return steps.length > 1 && h('p', {class: 'buttons'}, 'Running:', steps.map(step =>
    choice(job, step === null ? 'its mpirun' : `step ${step}`, pick(step === null ? undefined : String(step)),
        {'aria-pressed': String(step === ranks[0]?.step)})));
}

function liveUse(job) {
  const {figures: seen, wanted, step} = looks;
  if (!wanted) return h('p', null, choice(job, 'Watch its processes', () => looks.wanted = true));
  if (!seen) return faint('Looking…');
  if (seen.problem) return faint(seen.problem);
  // The step that was chosen has ended.
  if (step && !seen.steps.includes(Number(step))) looks.step = undefined;
  return [
    stepChoices(job, seen),
    seen.ranks.length ? useOfRanks(job, seen, looks.stacks) : faint('No process runs at the moment.'),
    seen.problems.map(problem => faint(`Not seen: ${problem}`)),
  ];
}

// The largest groups and the smallest, which are the ones to look at.
function stackGroups({stacks, waited_for: late, problems, time}) {
  const left = stacks.length - mostStacks;
  const group = ({text, ranks, frames}) => h('li', null, h('b', null, text), h('code', null, `${ranges(ranks)}: ${frames.join(' < ')}`));
  return [
    late && h('p', null, `${late.text[0].toUpperCase()}${late.text.slice(1)}.`),
    h('ul', {class: 'stacks'}, left <= 0 ? stacks.map(group) :
      [stacks.slice(0, mostStacks / 2).map(group), h('li', null, `… and ${counted(left, 'more place')}`), stacks.slice(-mostStacks / 2).map(group)]),
    problems.map(problem => faint(`Not seen: ${problem}`)),
    faint(`Sampled at ${moment(time)}.`),
  ];
}

function liveStacks(job) {
  const sampling = looks.stacksWanted || looks.busy === 'stacks';
  return [
    h('p', {class: 'buttons'}, choice(job, 'Sample stacks', () => looks.stacksWanted ||= !sampling, {'aria-busy': String(Boolean(sampling))}),
        h('small', null, sampling ? 'Sampling…' : 'It takes 3 s, and stops each rank for some microseconds.')),
    looks.stacks && (looks.stacks.problem ? faint(looks.stacks.problem) : stackGroups(looks.stacks)),
  ];
}

const resultOf = step => step.count === 1 ? `exit ${step.exit_code}` : `${counted(step.count, 'step')}, ${number(step.failed)} failed`;
const busyCpus = step => step.run_seconds ? ((step.user_cpu_seconds + step.system_cpu_seconds) / step.run_seconds).toFixed(1) : '-';
const stepColumns = [
  ['Step', step => step.count === 1 ? step.step : `${step.step}-${step.last_step}`],
  ['Name', step => step.name, 'long'],
  ['Result', step => h('span', {class: step.failed > 0 && 'bad'}, resultOf(step))],
  ['Started', step => moment(step.started), 'wide'],
  ['Ran', step => duration(step.run_seconds), 'number'],
  ['Ranks', step => number(step.ranks), 'number'],
  ['CPUs used', step => `${busyCpus(step)} of ${step.cpus}`, 'number wide'],
  ['Memory', step => step.peak_memory > 0 && size(step.peak_memory), 'number wide'],
  ['Nodes', step => step.nodes, 'wide'],
];

const listed = value => Array.isArray(value) ? value : [];

// A sample of the stacks finds a hang sooner than the job's own watch does.
export function findingsOf(job) {
  const known = listed(job.FindingKinds);
  const sampled = listed(looks.stacks?.findings).filter(({kind}) => !known.includes(kind));
  return findings([...listed(job.Findings), ...sampled.map(({text}) => `At ${moment(looks.stacks.time)}, ${text}`)]);
}

export function insideOf(job) {
  const live = job.JobStatus === 2 && !onSubmitHost(job);
  return [
    live && section('Use now', liveUse(job)),
    live && !looks.figures?.forbidden && section('Stacks', liveStacks(job)),
    listed(job.Stacks).length > 0 && section('Where its ranks were at the end',
        h('ul', {class: 'stacks'}, job.Stacks.map(line => h('li', null, h('code', null, line))))),
    listed(job.Steps).length > 0 && section('Steps', table('Steps', stepColumns, job.Steps, step => step.step)),
  ];
}
