// What runs on each node and until when, with the reservations and drains that lie ahead.
import {get, withQuery} from './api.js';
import {h} from './dom.js';
import {faint, hue, jobLink, nodeLink, section, table} from './parts.js';
import {holders, reservationTable} from './site.js';
import {byName, counted, duration, moment, nodeList, number} from './words.js';

// These keep a large pool's picture readable. Reserved nodes are on the first page, and only jobs' bars are ever left out.
const mostLanes = 64;
const mostJobRows = 8;
const rowRems = 1.5;

// The time between two marks of the axis, which has four of them.
const steps = [15, 60, 300, 900, 3600, 4 * 3600, 86400, 7 * 86400];
const week = steps.at(-1);
const bases = {limit: 'from time limits', history: 'from earlier runs', none: 'a guess'};

export async function load() {
  const [timeline, {drains}, {reservations: kept}] =
      await Promise.all(['/v1/timeline', '/v1/drains', '/v1/advance-reservations'].map(path => get(path)));
  return {...timeline, drains, kept};
}

// An end that rests on nothing is not drawn as if it were known.
const knownEnd = span => span.basis === 'none' ? null : span.end;

function ofJob(job, kind, end) {
  return {...job, end, kind, key: job.job, label: job.job, href: `#/jobs/${job.job}`, colour: hue(job.job),
    words: `${kind ? 'Reserved for job' : 'Job'} ${job.job} of ${job.user}, ${counted(job.cpus, 'CPU')}`};
}

// The drains, and each period of the admins' reservations that the widest view can show.
function windowsOf({drains, kept}) {
  const periods = one => (one.weekly ? [0, 1, 2, 3, 4] : [0])
      .map(weeks => ({...one, start: one.start + weeks * week, end: one.end + weeks * week}))
      .filter(period => period.start <= (one.last_start ?? Infinity));
  return [
    ...drains.map((drain, index) => ({...drain, key: `drain ${index}`, nodes: [drain.node], kind: 'reserved', label: 'drained',
      colour: '--hue: 30', words: `Drained: ${drain.reason}`})),
    ...kept.flatMap(periods).map(period => ({...period, key: `${period.name} ${period.start}`, kind: 'reserved',
      label: period.name, colour: hue(period.name), words: `Reserved for ${holders(period)}`})),
  ];
}

// Of the jobs beyond the 1,000 that end soonest, a node has one bar, named for the last to end.
function ofLonger(sum) {
  const label = sum.last_job + (sum.jobs > 1 ? ` and ${number(sum.jobs - 1)} more` : '');
  return {...sum, end: knownEnd(sum), nodes: [sum.node], key: 'longer', count: sum.jobs, kind: '', label,
    href: `#/jobs/${sum.last_job}`, colour: hue(sum.last_job), words: `Job ${label}`};
}

const jobsOf = ({running, longer}) => [...longer.map(ofLonger), ...running.map(job => ofJob(job, '', knownEnd(job)))];

// Round steps, so that the picture does not shift with every update.
function scaleOf(spans, now, chosen) {
  const ahead = spans.reduce((last, span) => Math.max(last, span.end ?? span.start), now + 60) - now;
  const step = steps.find(seconds => chosen ? seconds === Number(chosen) : ahead <= 3.6 * seconds) ?? week;
  const place = time => Math.min(Math.max((time - now + step) / (5 * step), 0), 1) * 100;
  return {step, place, now};
}

// Gives each span the first row in which it overlaps no other. What lies beyond the picture shares its edge.
function intoRows(spans, {place}) {
  const rowEnds = [];
  return spans.map(span => {
    const left = Math.min(place(span.start), 99);
    let row = rowEnds.findIndex(end => end <= left);
    if (row < 0) row = rowEnds.length;
    rowEnds[row] = place(span.end ?? Infinity);
    return {...span, row, left};
  });
}

function lane(name, spans, scale) {
  const byStart = (a, b) => a.start - b.start;
  const rowsOf = some => some.reduce((rows, span) => Math.max(rows, span.row + 1), 0);
  const ahead = spans.filter(span => span.kind).sort(byStart);
  const firstBeyond = ahead.findIndex(span => scale.place(span.start) === 100);
  const windows = intoRows(firstBeyond < 0 ? ahead : ahead.slice(0, firstBeyond + 1), scale);
  // The longest first, since those say when the node is free.
  const jobs = intoRows(spans.filter(span => !span.kind).sort((a, b) => (b.end ?? Infinity) - (a.end ?? Infinity) || 0), scale);
  const hidden = jobs.filter(span => span.row >= mostJobRows).reduce((count, span) => count + (span.count ?? 1), 0);
  const shown = [...windows, ...jobs.filter(span => span.row < mostJobRows).map(span => ({...span, row: span.row + rowsOf(windows)}))];
  const bars = shown.map(span => {
    const title = `${span.words}, from ${moment(span.start)}${span.end ? ` to ${moment(span.end)}` : ', end unknown'}`;
    return h('a', {key: span.key, href: span.href, title, 'aria-label': title, class: `span taken ${span.kind || (span.end ? '' : 'open')}`,
      style: `${span.colour}; top: ${span.row * rowRems}rem; left: ${span.left}%; width: ${scale.place(span.end ?? Infinity) - span.left}%`},
    span.label);
  });
  return h('div', {class: 'lane', key: name},
      h('span', null, nodeLink(name), hidden > 0 && h('small', null, `${number(hidden)} more`)),
      h('div', {class: 'track', style: `height: ${rowsOf(shown) * rowRems + 0.1}rem`}, bars));
}

const link = (label, query, current) => h('a', {href: `#${withQuery('/timeline', query)}`, 'aria-current': current && 'true'}, label);

function zoom({step}, query) {
  return h('p', {class: 'zoom', role: 'group', 'aria-label': 'How far ahead'}, 'Ahead:', link('fit jobs', {...query, step: ''}, !query.step),
      steps.map(seconds => link(duration(4 * seconds), {...query, step: seconds}, Boolean(query.step) && seconds === step)));
}

function pager(first, lanes, query) {
  return lanes > mostLanes && h('p', {class: 'zoom'}, `Nodes ${number(first + 1)} to ${number(Math.min(first + mostLanes, lanes))} of ${number(lanes)}`,
      first > 0 && link('previous', {...query, first: Math.max(first - mostLanes, 0)}),
      first + mostLanes < lanes && link('next', {...query, first: first + mostLanes}));
}

function chart(reserved, windows, jobs, now, query) {
  const byNode = new Map();
  for (const span of [...reserved, ...windows, ...jobs]) {
    for (const node of span.nodes) byNode.get(node)?.push(span) ?? byNode.set(node, [span]);
  }
  const marked = new Set([...reserved, ...windows].flatMap(span => span.nodes));
  const first = query.first > 0 && query.first < byNode.size ? Math.floor(query.first) : 0;
  const names = [...byNode.keys()].sort((a, b) => marked.has(b) - marked.has(a) || byName(a, b)).slice(first, first + mostLanes).sort(byName);
  const scale = scaleOf(jobs.length ? [...reserved, ...jobs] : windows, now, query.step);
  const ticks = [0, 1, 2, 3].map(count => h('small', {style: `left: ${scale.place(now + count * scale.step)}%`},
      count ? `+${duration(count * scale.step)}` : 'now'));
  return [
    zoom(scale, query),
    pager(first, byNode.size, query),
    h('div', {style: `--now: ${scale.place(now)}%`},
        h('div', {class: 'lane'}, h('span'), h('div', {class: 'track'}, ticks)),
        names.map(name => lane(name, byNode.get(name), scale))),
    faint('Hatched bars are reservations and drains; one at the right edge lies further ahead. A bar that fades out has no known end. ',
        `A node shows its ${mostJobRows} longest jobs.`),
  ];
}

export function view(timeline, {query}) {
  const reserved = timeline.reservations.map(job => ofJob(job, 'reserved', job.end));
  const [windows, jobs] = [windowsOf(timeline), jobsOf(timeline)];
  const columns = [
    ['Job', job => jobLink(job.job)],
    ['User', job => job.user],
    ['Nodes', job => nodeList(job.nodes)],
    ['CPUs', job => number(job.cpus), 'number wide'],
    ['Estimated start', job => `${moment(job.start)}, in ${duration(job.start - timeline.now)} (${bases[job.basis]})` +
        (job.latest ? `; promised by ${moment(job.latest)}` : '')],
  ];
  const content = [
    reserved.length > 0 && section('Reserved for jobs', table('Reserved for jobs', columns, timeline.reservations, job => job.job)),
    timeline.kept.length > 0 && section('Reserved for users', reservationTable(timeline.kept)),
    section('Nodes', reserved.length + windows.length + jobs.length ? chart(reserved, windows, jobs, timeline.now, query) :
      faint('Nothing runs, and nothing is reserved.')),
  ];
  return {title: 'Timeline', content};
}
