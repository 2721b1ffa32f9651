// The queue and the history, a page at a time.
import {actionButtons, redraw} from './actions.js';
import {get, withQuery} from './api.js';
import {h} from './dom.js';
import {faint, field, form, go, jobLink, stateBadge, table} from './parts.js';
import {searchFor, states} from './search.js';
import {counted, duration, jobId, jobTitle, moment, now, number, size, valueText} from './words.js';

const attributes = 'ClusterId,ProcId,Owner,JobStatus,ExitCode,Unconfirmed,FindingKinds,Cmd,Arguments,JobBatchName,RequestCpus,' +
    'RequestMemory,GangSlots,QDate,EnteredCurrentStatus,RunSeconds,RemoteHost,LastRemoteHost';
const verbs = {queue: ['Hold', 'Release', 'Remove'], history: ['Retry']};

const selected = new Set();
// The search of which every match is selected, if any.
let wholly = null;

// The address keeps the cursor of each page after the first, which is the way back.
const cursorsOf = query => query.pages?.split(',') ?? [];

export async function load(route) {
  const totals = await get('/v1/totals');
  try {
    const search = await searchFor(route);
    return {...await search.page(cursorsOf(route.query).at(-1), attributes), search, totals};
  } catch (error) {
    if (error.status !== 400) throw error;
    return {totals, problem: error.message};
  }
}

function filters({page, query}, sources) {
  const names = new Set([...sources.flatMap(source => Object.keys(states[source])), query.state].filter(Boolean));
  const options = ['', ...names].map(state =>
    h('option', {key: state, value: state, selected: state === (query.state ?? '')}, state || 'any'));
  return form({class: 'filters', role: 'search'}, fields => go(`/${page}`, fields),
      field('Id, name or command', {name: 'find', value: query.find, type: 'search'}),
      field('Owner', {name: 'owner', value: query.owner}),
      h('label', null, 'State', h('select', {name: 'state'}, options)),
      field('Constraint', {name: 'constraint', value: query.constraint, placeholder: 'RequestCpus > 4'}),
      h('button', null, 'Filter'));
}

function problemWith(constraint, problem) {
  // The negotiator counts bytes.
  const place = problem.match(/^the constraint, at character (\d+)/)?.[1];
  const before = place && new TextDecoder().decode(new TextEncoder().encode(constraint).slice(0, place - 1));
  const words = place ? problem.replace(place, [...before].length + 1) : problem;
  return h('div', {key: 'problem', class: 'problem', role: 'alert'}, words,
      place && h('code', null, before, h('mark', null, constraint.slice(before.length) || ' ')));
}

function checkbox(label, ids) {
  const onchange = ({target}) => {
    wholly = null;
    for (const id of ids) target.checked ? selected.add(id) : selected.delete(id);
    redraw();
  };
  const checked = ids.length > 0 && ids.every(id => selected.has(id));
  return h('input', {type: 'checkbox', 'aria-label': label, checked, onchange});
}

function columns(sources, ids) {
  const each = ad => ad.GangSlots > 1 ? `${ad.GangSlots} × ` : '';
  const ran = ad => ad.RunSeconds === undefined ? '' : duration(ad.RunSeconds);
  const time = ad => [3, 4].includes(ad.JobStatus) ? ran(ad) : duration(Math.floor(now() - ad.EnteredCurrentStatus));
  return [
    [checkbox('Select this page', ids), ad => checkbox(`Select ${jobId(ad)}`, [jobId(ad)])],
    ['Job', ad => jobLink(jobId(ad))],
    ['State', stateBadge],
    ['Name', jobTitle, 'long'],
    ['Owner', ad => ad.Owner, 'wide'],
    ['CPUs', ad => each(ad) + valueText(ad.RequestCpus ?? 1), 'wide number'],
    ['Memory', ad => size(ad.RequestMemory), 'wide number'],
    [sources.includes('queue') ? 'For' : 'Ran', time, 'number'],
    ['Node', ad => ad.RemoteHost ?? ad.LastRemoteHost, 'wide'],
    ['Submitted', ad => moment(ad.QDate), 'wide'],
  ];
}

function actions(search, shown) {
  const all = wholly === search;
  // Beside ids, a constraint keeps a retry to the ended jobs. Without anything, the API would take no job.
  const constraint = search.selection.constraint || (search.selection.ids && search.sources.length > 1 ? '' : 'true');
  const jobs = all ? {selection: {...search.selection, constraint}, matches: search.matches} : [...selected];
  const choose = everything => {
    wholly = everything;
    selected.clear();
    redraw();
  };
  const done = () => {
    search.countAgain();
    choose(null);
  };
  return h('div', {key: 'actions', class: 'buttons'},
      actionButtons(search.sources.flatMap(source => verbs[source]), jobs, done),
      h('small', null, `${number(all ? search.matches : selected.size)} selected`),
      (all || search.matches > shown) && h('button', {key: 'all', type: 'button', onclick: () => choose(all ? null : search)},
          all ? 'Select none' : `Select all ${number(search.matches)}`));
}

function matchCount({page, query}, {matches, selection}) {
  const byName = `#${withQuery(`/${page}`, {...query, pages: '', find: `"${query.find?.trim()}"`})}`;
  return h('p', {key: 'matches', class: 'matches'},
      matches === null ? 'Counting the matches…' : `${counted(matches, 'job')} ${matches === 1 ? 'matches' : 'match'}.`,
      selection.ids && [' ', h('a', {href: byName}, `Search names and commands for ${query.find} instead`)]);
}

function pager({page, query}, next) {
  const cursors = cursorsOf(query);
  const link = (label, pages) =>
    h('a', {key: label, class: 'button', href: `#${withQuery(`/${page}`, {...query, pages: pages.join()})}`}, label);
  return h('nav', {class: 'buttons', 'aria-label': 'Pages of jobs'},
      cursors.length > 1 && link('First page', []),
      cursors.length > 0 && link('Previous page', cursors.slice(0, -1)),
      next !== null && link('Next page', [...cursors, next]),
      (cursors.length > 0 || next !== null) && h('small', null, `Page ${cursors.length + 1}`));
}

function findings({jobs, next, search}, route) {
  const ids = jobs.map(jobId);
  if (wholly && (wholly !== search || !search.matches)) {
    wholly = null;
    selected.clear();
  }
  // Unless all matches are selected, a button must never act on a job that is out of sight.
  for (const id of selected) if (!ids.includes(id)) selected.delete(id);
  if (wholly) for (const id of ids) selected.add(id);
  return [
    search.filters && matchCount(route, search),
    actions(search, jobs.length),
    jobs.length ? table('Jobs', columns(search.sources, ids), jobs, jobId) : faint('No jobs.'),
    pager(route, next),
  ];
}

export function view(data, route) {
  const inQueue = route.page === 'queue';
  const content = [
    inQueue && faint(['running', 'idle', 'held'].map(state => `${number(data.totals[state])} ${state}`).join(', ')),
    filters(route, data.search?.sources ?? [route.page]),
    data.problem ? problemWith(route.query.constraint, data.problem) : findings(data, route),
  ];
  return {title: inQueue ? 'Queue' : 'History', content};
}
