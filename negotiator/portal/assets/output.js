// The end of what one rank of a job has written. It is loaded anew with the page, and so follows the job.
import {get} from './api.js';
import {h} from './dom.js';
import {faint, field, form, go} from './parts.js';
import {terminalText} from './terminal.js';
import {jobId, number} from './words.js';

// `slots` is their number. A failed gang opens on the rank that failed.
export async function loadOutput(job, slots, query) {
  // An edit of the address may ask for any rank.
  const rank = Math.min(Number(query.rank ?? job.FailedRank) || 0, slots - 1);
  const answer = await get(`/portal/jobs/${jobId(job)}/output`, {rank}).catch(error => ({problem: error.message}));
  return {...answer, job, slots, rank, query};
}

// For each stream, its last text and how that looks.
const drawn = [];

function stream({path, text, size, problem}, heading, index, limit) {
  if (drawn[index]?.text !== text) drawn[index] = {text, content: terminalText(text)};
  return [
    h('h3', null, heading),
    h('small', null, problem ? `Nothing to show: ${problem}.` : path, size === 0 && !problem && ' is empty',
        size > limit && `, the end of ${number(size)} bytes`),
    text && h('pre', {key: index, tabindex: 0}, h('span', null, drawn[index].content)),
  ];
}

function rankChooser({job, slots, rank, query}) {
  // Where it says $(Node). The parts of a gang may name other files.
  const ownFiles = job.MaxHosts !== job.GangSlots || `${job.Out}${job.Err}`.includes('#pArAlLeLnOdE#');
  const failed = job.FailedRank !== undefined && !job.BatchJob && `Rank ${job.FailedRank} failed first.`;
  if (job.BatchJob || slots < 2) return null;
  if (!ownFiles) return faint('All ranks write to the same files. ', failed);
  return form({class: 'filters'}, fields => go(`/jobs/${jobId(job)}`, {...query, ...fields}),
      field('Rank', {name: 'rank', type: 'number', min: 0, max: slots - 1, value: rank, required: true}),
      h('button', null, 'Show'), failed && h('span', {class: 'bad'}, failed));
}

export function outputView(output) {
  const {streams, limit, problem} = output;
  if (problem) return faint(problem);
  const headings = streams[0].path === streams[1].path ? ['Standard output and error'] : ['Standard output', 'Standard error'];
  return [rankChooser(output), headings.map((heading, index) => stream(streams[index], heading, index, limit))];
}
