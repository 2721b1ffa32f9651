// What runs on each node and until when, with the reservations and drains that lie ahead.
import {get} from './api.js';
import {h} from './dom.js';
import {faint, hue, jobLink, nodeLink, section, table} from './parts.js';
import {counted, duration, moment, number} from './words.js';

// These keep a large pool's picture readable. Reserved nodes are shown first.
const mostLanes = 64;
const mostRows = 8;
const rowRems = 1.5;

const bases = {limit: 'from time limits', history: 'from earlier runs', none: 'a guess'};

export const load = async () => Object.assign(...await Promise.all([get('/v1/timeline'), get('/v1/drains')]));

// An end that rests on nothing is not drawn as if it were known.
function spansOf({running, reservations, drains}) {
  const ofJob = (job, kind, end) => ({...job, end, kind, label: job.job, href: `#/jobs/${job.job}`, colour: hue(job.job),
    words: `${kind ? 'Reserved for job' : 'Job'} ${job.job} of ${job.user}, ${counted(job.cpus, 'CPU')}`});
  return [
    ...reservations.map(job => ofJob(job, 'reserved', job.end)),
    ...drains.map((drain, index) => ({...drain, key: `drain ${index}`,
      nodes: [drain.node], kind: 'reserved', label: 'drained', colour: '--hue: 30',
      words: `Drained: ${drain.reason}`})),
    ...running.map(job => ofJob(job, '', job.basis === 'none' ? null : job.end)),
  ];
}

// Round steps, so that the picture does not shift with every update.
function scaleOf(spans, now) {
  const moments = spans.flatMap(span => [span.start, span.end ?? now]);
  const ahead = Math.max(...moments, now + 60) - now;
  const step = [15, 60, 300, 900, 3600, 4 * 3600, 86400].find(seconds => ahead <= 3.6 * seconds) ?? 7 * 86400;
  const place = time => Math.min(Math.max((time - now + step) / (5 * step), 0), 1) * 100;
  return {step, place, now};
}

function lane(name, spans, {place}) {
  const rowEnds = [];
  const bars = spans.sort((a, b) => a.start - b.start).map(span => {
    let row = rowEnds.findIndex(end => end <= span.start);
    if (row < 0) row = rowEnds.length;
    rowEnds[row] = span.end ?? Infinity;
    const left = Math.min(place(span.start), 99);
    const title = `${span.words}, from ${moment(span.start)}${span.end ? ` to ${moment(span.end)}` : ', end unknown'}`;
    return row < mostRows && h('a', {key: span.key ?? span.label, href: span.href, title, 'aria-label': title,
      class: `span taken ${span.kind || (span.end ? '' : 'open')}`,
      style: `${span.colour}; top: ${row * rowRems}rem; left: ${left}%; width: ${place(span.end ?? Infinity) - left}%`},
    span.label);
  });
  return h('div', {class: 'lane', key: name},
      h('span', null, nodeLink(name), rowEnds.length > mostRows && h('small', null, 'and more jobs')),
      h('div', {class: 'track', style: `height: ${Math.min(rowEnds.length, mostRows) * rowRems + 0.1}rem`}, bars));
}

function chart(spans, now) {
  const byNode = new Map();
  for (const span of spans) {
    for (const node of span.nodes) byNode.get(node)?.push(span) ?? byNode.set(node, [span]);
  }
  const names = [...byNode.keys()].slice(0, mostLanes).sort(new Intl.Collator('en', {numeric: true}).compare);
  const scale = scaleOf(spans, now);
  const ticks = [0, 1, 2, 3].map(steps => h('small', {style: `left: ${scale.place(now + steps * scale.step)}%`},
      steps ? `+${duration(steps * scale.step)}` : 'now'));
  return [
    h('div', {style: `--now: ${scale.place(now)}%`},
        h('div', {class: 'lane'}, h('span'), h('div', {class: 'track'}, ticks)),
        names.map(name => lane(name, byNode.get(name), scale))),
    faint('Hatched bars are reservations and drains. A bar that fades out has no known end.',
        byNode.size > mostLanes && ` This shows ${mostLanes} of ${number(byNode.size)} nodes.`),
  ];
}

export function view(timeline) {
  const spans = spansOf(timeline);
  const columns = [
    ['Job', job => jobLink(job.job)],
    ['User', job => job.user],
    ['Nodes', job => number(job.nodes.length), 'number'],
    ['CPUs', job => number(job.cpus), 'number wide'],
    ['Estimated start', job => `in ${duration(job.start - timeline.now)} (${bases[job.basis]})` +
        (job.latest ? `; promised by ${moment(job.latest)}` : '')],
  ];
  const content = [
    spans.length ? chart(spans, timeline.now) : faint('Nothing runs, and nothing is reserved.'),
    timeline.reservations.length > 0 &&
        section('Reservations', table('Reservations', columns, timeline.reservations, job => job.job)),
  ];
  return {title: 'Timeline', content};
}
