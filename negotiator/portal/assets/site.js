// The site's rules: its queues and groups, the nodes that are reserved for users, and the drains.
import {get} from './api.js';
import {h} from './dom.js';
import {drainsOf, loadDrains} from './drains.js';
import {faint, section, table} from './parts.js';
import {counted, duration, moment, nodeList, size} from './words.js';

export async function load() {
  const [rules, {reservations}, drains, {nodes}] =
      await Promise.all([get('/v1/queues'), get('/v1/advance-reservations'), loadDrains(), get('/portal/pool')]);
  return {rules, reservations, drains, nodes};
}

// Such as "8 CPUs, 2 jobs", of the fields that begin with `prefix`.
function bounds(rules, prefix) {
  const words = {cpus: most => counted(most, 'CPU'), gpus: most => counted(most, 'GPU'), jobs: most => counted(most, 'job'), memory: size};
  return Object.entries(words).filter(([name]) => typeof rules[prefix + name] === 'number')
      .map(([name, say]) => say(rules[prefix + name])).join(', ');
}

export const holders = one => [...one.users, ...one.groups.map(group => `group ${group}`)].join(', ');
const said = (label, ...values) => values.some(Boolean) && h('div', null, `${label}: ${values.filter(Boolean).join(', ')}`);

function queueColumns(nodes) {
  const nodeNamed = new Map(nodes.map(node => [node.name, node]));
  const sum = (queue, name) => queue.nodes.reduce((total, node) => total + (nodeNamed.get(node)?.[name] ?? 0), 0);
  return [
    ['Queue', queue => [h('b', null, queue.name), queue.default && h('small', null, 'the default'),
      queue.priority !== 0 && h('small', null, `priority ${queue.priority}`)]],
    ['Nodes', queue => [nodeList(queue.nodes) || 'none', h('small', null, `${sum(queue, 'free_cpus')} of ${counted(sum(queue, 'cpus'), 'CPU')} free`)]],
    ['At most', queue => [
      said('A job', queue.max_time && duration(queue.max_time), bounds(queue, 'max_job_')),
      said('A user', bounds(queue.per_user, 'max_')),
    ]],
    ['Defaults', queue => [queue.default_time && duration(queue.default_time), queue.default_memory && `${size(queue.default_memory)} a core`]
        .filter(Boolean).join(', '), 'wide'],
    ['For', queue => holders(queue) || 'everyone'],
  ];
}

const groupColumns = own => [
  ['Group', group => [h('b', null, group.name), group.name === own && h('small', null, 'your default')]],
  ['Weight', group => group.weight, 'number'],
  ['At once', group => bounds(group, 'max_')],
  ['Members', group => group.members.join(', ')],
];

const reservationColumns = [
  ['Name', one => [one.name, one.in_force && h('small', null, 'in force')]],
  ['Nodes', one => nodeList(one.nodes)],
  ['For', holders],
  ['When', one => `${moment(one.start)} for ${duration(one.end - one.start)}${one.weekly ? ', weekly' : ''}` +
      (one.weekly && one.last_start ? ` until ${moment(one.last_start)}` : '')],
];

export const reservationTable = reservations => table('Reserved for users', reservationColumns, reservations, one => one.name);

export function view({rules, reservations, drains, nodes}) {
  const caps = bounds(rules.caps, 'max_');
  const content = [
    section('Queues', rules.queues.length ? table('Queues', queueColumns(nodes), rules.queues, queue => queue.name) :
      faint('This pool has no named queues: every job may use every node.'), caps && h('p', null, `Your jobs may hold at once: ${caps}.`)),
    rules.groups.length > 0 && section('Groups', table('Groups', groupColumns(rules.default_group), rules.groups, group => group.name)),
    section('Reserved for users', reservations.length ? reservationTable(reservations) : faint('No node is reserved for users.'),
        faint('The ', h('a', {href: '#/timeline'}, 'timeline'), ' also has what is reserved for waiting jobs.')),
    drainsOf(drains),
  ];
  return {title: 'Queues and reservations', content};
}
