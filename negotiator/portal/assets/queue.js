// The queue and the history, a page at a time. The negotiator filters, so the browser never holds more than a page.
import {actionButtons, redraw} from './actions.js';
import {get, withQuery} from './api.js';
import {h} from './dom.js';
import {faint, field, form, go, jobLink, stateBadge, table} from './parts.js';
import {duration, jobId, jobTitle, moment, now, number, quoted, size, valueText} from './words.js';

const pageSize = 50;
const attributes = 'ClusterId,ProcId,Owner,JobStatus,ExitCode,Unconfirmed,Cmd,Arguments,JobBatchName,RequestCpus,' +
    'RequestMemory,GangSlots,QDate,EnteredCurrentStatus,RunSeconds,RemoteHost,LastRemoteHost';
const states = {
  queue: {idle: 'JobStatus == 1', running: 'JobStatus == 2', held: 'JobStatus == 5'},
  history: {
    done: 'JobStatus == 4 && ExitCode =?= 0',
    failed: 'JobStatus == 4 && ExitCode =!= 0',
    removed: 'JobStatus == 3',
  },
};

const selected = new Set();

// The filter box takes job ids, or else words of the name or command.
function filterOf({page, query}) {
  const words = query.find?.trim() ?? '';
  const ids = /^\d[\d.,\s]*$/.test(words) && words.split(/[\s,]+/).filter(Boolean).join(',');
  const pattern = quoted(words.replace(/[^\p{L}\p{N}\s]/gu, '\\$&'));
  const search = ['JobBatchName', 'Cmd', 'Arguments'].map(name => `regexp(${pattern}, ${name}, "i") =?= true`);
  const clauses = [states[page][query.state], words && !ids && search.join(' || '), query.constraint];
  return {ids, owner: query.owner?.trim(), constraint: clauses.filter(Boolean).map(clause => `(${clause})`).join(' && ')};
}

export async function load(route) {
  const path = route.page === 'queue' ? '/v1/jobs' : '/v1/history';
  const totals = await get('/v1/totals');
  const jobs = [];
  let next = route.query.after;
  try {
    // The negotiator cuts a long search into short answers.
    do {
      const answer = await get(path, {...filterOf(route), attributes, limit: pageSize - jobs.length, after: next});
      jobs.push(...answer.jobs);
      next = answer.next;
    } while (next !== null && jobs.length < pageSize);
  } catch (error) {
    if (error.status !== 400) throw error;
    return {jobs: [], next: null, totals, problem: error.message};
  }
  return {jobs, next, totals};
}

function filters({page, query}) {
  const options = ['', ...Object.keys(states[page])].map(state =>
    h('option', {value: state, selected: state === (query.state ?? '')}, state || 'any'));
  return form({class: 'filters', role: 'search'}, fields => go(`/${page}`, fields),
      field('Id, name or command', {name: 'find', value: query.find, type: 'search'}),
      field('Owner', {name: 'owner', value: query.owner}),
      h('label', null, 'State', h('select', {name: 'state'}, options)),
      field('Constraint', {name: 'constraint', value: query.constraint, placeholder: 'RequestCpus > 4'}),
      h('button', null, 'Filter'));
}

function checkbox(label, ids) {
  const onchange = ({target}) => {
    for (const id of ids) target.checked ? selected.add(id) : selected.delete(id);
    redraw();
  };
  const checked = ids.length > 0 && ids.every(id => selected.has(id));
  return h('input', {type: 'checkbox', 'aria-label': label, checked, onchange});
}

function columns(inQueue, ids) {
  const each = ad => ad.GangSlots > 1 ? `${ad.GangSlots} × ` : '';
  const time = inQueue
    ? ['For', ad => duration(Math.floor(now() - ad.EnteredCurrentStatus)), 'number']
    : ['Ran', ad => ad.RunSeconds === undefined ? '' : duration(ad.RunSeconds), 'number'];
  return [
    inQueue && [checkbox('Select this page', ids), ad => checkbox(`Select ${jobId(ad)}`, [jobId(ad)])],
    ['Job', ad => jobLink(jobId(ad))],
    ['State', stateBadge],
    ['Name', jobTitle, 'long'],
    ['Owner', ad => ad.Owner, 'wide'],
    ['CPUs', ad => each(ad) + valueText(ad.RequestCpus ?? 1), 'wide number'],
    ['Memory', ad => size(ad.RequestMemory), 'wide number'],
    time,
    ['Node', ad => ad.RemoteHost ?? ad.LastRemoteHost, 'wide'],
    ['Submitted', ad => moment(ad.QDate), 'wide'],
  ].filter(Boolean);
}

function pager({page, query}, next) {
  const link = (label, after) => h('a', {key: label, class: 'button', href: `#${withQuery(`/${page}`, {...query, after})}`}, label);
  return h('nav', {class: 'buttons', 'aria-label': 'Pages of jobs'},
      query.after && link('First page', ''), next !== null && link('Next page', next));
}

export function view({jobs, next, totals, problem}, route) {
  const inQueue = route.page === 'queue';
  const ids = jobs.map(jobId);
  // A button must never act on a job that is out of sight.
  for (const id of selected) if (!ids.includes(id)) selected.delete(id);
  const content = [
    inQueue && faint(['running', 'idle', 'held'].map(state => `${number(totals[state])} ${state}`).join(', ')),
    filters(route),
    problem && h('p', {key: 'problem', class: 'bad', role: 'alert'}, problem),
    inQueue && h('div', {key: 'actions', class: 'buttons'},
        actionButtons(['Hold', 'Release', 'Remove'], [...selected], () => selected.clear()),
        h('small', null, `${selected.size} selected`)),
    jobs.length ? table('Jobs', columns(inQueue, ids), jobs, jobId) : faint('No jobs.'),
    pager(route, next),
  ];
  return {title: inQueue ? 'Queue' : 'History', content};
}
