// Who held how much of the pool over time, by user, group or queue.
import {get, withQuery} from './api.js';
import {h} from './dom.js';
import {faint, section, table} from './parts.js';
import {counted, duration, moment, number, percent, size} from './words.js';

// Each begins at a round time, so that the bars stay where they are from one update to the next.
const midnight = daysAgo => new Date(new Date().setHours(-24 * daysAgo, 0, 0, 0));
const periods = {
  hour: () => new Date().setMinutes(5 * Math.floor(new Date().getMinutes() / 5) - 55, 0, 0),
  day: () => new Date().setHours(new Date().getHours() - 23, 0, 0, 0),
  week: () => midnight(6),
  month: () => midnight(29),
  year: () => midnight(363),
  all: () => null,
};
const kinds = {user: 'User', group: 'Group', queue: 'Queue'};
const mostRows = 200;

const chosen = ({query}) => ({
  period: Object.hasOwn(periods, query.period) ? query.period : 'week',
  by: Object.hasOwn(kinds, query.by) ? query.by : 'user',
});

export function load(route) {
  const {period, by} = chosen(route);
  return get('/v1/usage', {since: periods[period]() / 1000, by, split: true});
}

const figure = value => value.toLocaleString('en', value < 10 ? {maximumSignificantDigits: 2} : {maximumFractionDigits: 0});
const share = value => value === null ? '' : percent(value);
const nameOf = row => row.name || '(none)';
const meanCpus = (point, hours) => 3600 * hours / (point.until - point.since);

// The least of 1, 2, 4, 6, 8 and 10 times a power of ten that is not below `value`.
function roundTop(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 4, 6, 8, 10].find(factor => factor * power >= value * 0.999) * power;
}

function column(point, rows, top) {
  const parts = point.cpu_hours_of_rows.map((hours, index) => [nameOf(rows[index]), hours, index]);
  parts.push(['others', point.cpu_hours - parts.reduce((sum, [, hours]) => sum + hours, 0), 'rest']);
  const held = parts.filter(([, hours]) => hours > 1e-7);
  const title = [`${moment(point.since)} for ${duration(point.until - point.since)}`,
    ...held.map(([name, hours]) => `${name}: ${figure(meanCpus(point, hours))} CPUs, ${figure(hours)} CPU hours`)].join('\n');
  return h('div', {title, style: `flex: ${point.until - point.since}`},
      held.map(([, hours, index]) => h('span', {class: `series-${index}`, style: `height: ${100 * meanCpus(point, hours) / top}%`})));
}

function chart({series, rows, since, until}) {
  const top = roundTop(Math.max(...series.map(point => meanCpus(point, point.cpu_hours)), 0.01));
  const length = until - since;
  const label = time => moment(time).slice(...length > 20 * 86400 ? [0, 10] : length > 86400 ? [5, 16] : length > 600 ? [11, 16] : [11]);
  return h('div', {class: 'chart', role: 'img', 'aria-label': 'CPUs held over time; the table below has the sums'},
      h('div', {class: 'scale'}, [top, top / 2, 0].map(value => h('small', null, figure(value)))),
      h('div', {class: 'columns'}, series.map(point => column(point, rows, top))),
      h('div', {class: 'times'}, [since, since + length / 2, until].map(time => h('small', null, label(time)))));
}

function sums({rows, series, total}, by) {
  const coloured = series[0]?.cpu_hours_of_rows.length ?? 0;
  const swatch = index => h('span', {class: `swatch series-${index < coloured ? index : 'rest'}`});
  const columns = [
    [kinds[by], row => row === total ? h('b', null, 'All') : [swatch(rows.indexOf(row)), nameOf(row)]],
    ['Jobs', row => number(row.jobs), 'number wide'],
    ['CPU hours', row => figure(row.cpu_hours), 'number'],
    total.gpu_hours > 0 && ['GPU hours', row => figure(row.gpu_hours), 'number'],
    ['Of pool', row => share(row.cpu_utilization), 'number'],
    ['CPU used', row => share(row.cpu_efficiency), 'number'],
    ['Memory used', row => share(row.memory_efficiency), 'number wide'],
    ['Mean wait', row => row.mean_wait_seconds !== null && duration(row.mean_wait_seconds), 'number wide'],
  ].filter(Boolean);
  return [
    table('Sums', columns, [...rows.slice(0, mostRows), total], row => row.name),
    rows.length > mostRows && faint(`These are the ${mostRows} largest of ${number(rows.length)}; gangway usage lists all.`),
  ];
}

function advice({user, resource, unused_hours: hours, efficiency, request}) {
  const [unit, amount] = resource === 'cpu' ? ['CPU', count => counted(count, 'CPU')] : ['GiB', size];
  return h('li', null, `${user} left ${figure(hours)} ${unit} hours unused, and used ${share(efficiency)}.`,
      request && ` For ${counted(request.attempts, 'attempt')} with ${amount(request.held)} a slot, ${amount(request.enough)} would have done.`);
}

export function view(report, route) {
  const choice = chosen(route);
  const links = (label, name, values) => h('p', {class: 'zoom', role: 'group', 'aria-label': label}, `${label}:`, Object.keys(values).map(value =>
    h('a', {href: `#${withQuery('/usage', {...choice, [name]: value})}`, 'aria-current': value === choice[name] && 'true'}, value)));
  const content = [
    links('Period', 'period', periods), links('By', 'by', kinds),
    report.rows.length === 0 ? faint('No job ran in this period.') : section('CPUs held, on average', chart(report), sums(report, choice.by)),
    report.waste.length > 0 && section('Most unused', h('ul', null, report.waste.map(advice))),
  ];
  return {title: 'Usage', content};
}
