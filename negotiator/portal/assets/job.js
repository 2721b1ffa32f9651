// One job: how it stands, why it waits, where its ranks lie, and what it wrote.
import {actionButtons} from './actions.js';
import {get} from './api.js';
import {h} from './dom.js';
import {findingsOf, insideOf, watch} from './inside.js';
import {loadOutput, outputView} from './output.js';
import {facts, faint, jobLink, nodeLink, section, stateBadge, table} from './parts.js';
import {commandLine, counted, duration, jobId, jobState, jobTitle, moment, now, number, onSubmitHost, ranges, size, valueText} from './words.js';
import {workflowOf} from './workflow.js';

const mostRanks = 256;
const verbs = {idle: ['Hold', 'Remove'], running: ['Hold', 'Remove'], unconfirmed: ['Hold', 'Remove'], hung: ['Hold', 'Remove'],
  held: ['Release', 'Remove'], failed: ['Retry'], removed: ['Retry']};

export async function load({name, query, visitor}) {
  const {job, slots} = await get(`/v1/jobs/${encodeURIComponent(name)}`);
  const id = jobId(job);
  // A part that is refused, such as another user's output, says so in its place.
  const part = (wanted, path, parameters) => wanted && get(path, parameters).catch(error => ({problem: error.message}));
  watch(job, visitor.user);
  const [graph, why, ranks, output] = await Promise.all([
    part(job.DAG_File !== undefined, `/v1/jobs/${id}/graph`),
    part(job.JobStatus === 1, `/v1/jobs/${id}/why`),
    part(slots.length > 0 && !onSubmitHost(job), `/portal/jobs/${id}/ranks`),
    slots.length > 0 && loadOutput(job, slots.length, query),
  ]);
  return {job, slots: slots.length, graph, why, ranks, output};
}

function summary(job) {
  const each = [counted(valueText(job.RequestCpus ?? 1), 'CPU'), size(job.RequestMemory),
    job.RequestGPUs && counted(valueText(job.RequestGPUs), 'GPU')].filter(Boolean).join(', ');
  const running = job.JobStatus === 2 && job.JobCurrentStartDate;
  return facts([
    ['State', stateBadge(job)],
    ['Reason', {3: job.RemoveReason, 4: job.ExitReason, 5: job.HoldReason}[job.JobStatus]],
    ['Exit code', job.ExitCode],
    ['Name', jobTitle(job)],
    ['Owner', job.Owner],
    ['Node of', job.DAGManJobId && [jobLink(`${job.DAGManJobId}.0`, `DAG ${job.DAGManJobId}`), `, as ${job.DAGNodeName}`]],
    ['Queue', job.BatchQueue],
    ['Command', h('code', {class: 'command'}, commandLine(job))],
    onSubmitHost(job) ? ['Runs on', `its submit host, ${job.SubmitHost}`] :
      ['Asks for', job.GangSlots ? `${counted(job.GangSlots, 'slot')}, each with ${each}` : each],
    ['Submitted', moment(job.QDate)],
    ['Running for', running && duration(Math.floor(now() - job.JobCurrentStartDate))],
    ['Ran for', !running && job.RunSeconds !== undefined && duration(job.RunSeconds)],
    ['Busy CPUs', !onSubmitHost(job) && typeof job.CpusUsage === 'number' && `${job.CpusUsage.toFixed(1)} on average`],
    ['Peak memory', size(job.MemoryUsage)],
    ['Attempts', job.NumJobStarts > 1 && job.NumJobStarts],
  ]);
}

const obstacleColumns = [['Condition', row => h('code', null, row.what)], ['Nodes ruled out', row => number(row.nodes), 'number']];
const aheadColumns = [['Ahead of it', row => row.user], ['Jobs', row => number(row.jobs), 'number'], ['Because', row => row.reason]];

function explanation(why) {
  if (why.problem) return faint(why.problem);
  return [
    h('p', null, h('b', null, why.summary)),
    why.notes?.map(note => h('p', null, note)),
    why.obstacles?.length > 0 && table('Conditions', obstacleColumns, why.obstacles),
    why.ahead?.length > 0 && table('Jobs ahead', aheadColumns, why.ahead),
    why.reservation && h('p', null, h('a', {href: '#/timeline'}, 'See its reservation on the timeline')),
  ];
}

function rankMap({ranks, problem}) {
  if (problem) return faint(problem);
  const columns = [
    ['Rank', place => place.rank],
    ['Node', place => nodeLink(place.node)],
    ranks.some(place => place.switch) && ['Switch', place => place.switch, 'wide'],
    ['NUMA', place => ranges(place.numa_nodes)],
    ['Cores', place => ranges(place.cores)],
    ['OS threads', place => ranges(place.pus), 'wide'],
    ranks.some(place => place.gpus.length) && ['GPUs', place => place.gpus.join(',')],
  ].filter(Boolean);
  return [
    table('Ranks', columns, ranks.slice(0, mostRanks)),
    ranks.length > mostRanks && faint(`These are the first ${mostRanks}; gangway topology --job lists all.`),
  ];
}

export function view({job, slots, graph, why, ranks, output}, {query}) {
  const id = jobId(job);
  const content = [
    summary(job),
    h('div', {class: 'buttons'}, actionButtons(verbs[jobState(job)] ?? [], [id])),
    findingsOf(job),
    graph && workflowOf(job, graph, query),
    insideOf(job),
    why && section('Why it waits', explanation(why)),
    output && section('Output', outputView(output)),
    ranks && section(slots > 1 ? 'Placement' : 'Slot', rankMap(ranks)),
    h('details', null, h('summary', null, 'All attributes'),
        facts(Object.entries(job).map(([name, value]) => [name, valueText(value)]))),
  ];
  return {title: `Job ${id}`, content};
}
