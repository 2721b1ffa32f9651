// The map of the pool: every node under its switch, filled as far as its CPUs are in use.
import {get} from './api.js';
import {h} from './dom.js';
import {bar, facts, faint, field, findings, form, go, nodeHref, section, table} from './parts.js';
import {counted, groupBy, moment, number, size} from './words.js';

// With more nodes than this, each is a small square without words.
const roomyNodes = 96;

export async function load() {
  const [pool, totals] = await Promise.all([get('/portal/pool'), get('/v1/totals')]);
  return {...pool, totals};
}

const used = node => node.used_cpus / node.cpus;
const usage = node => `${node.used_cpus}/${node.cpus} CPUs`;

// What sets a node apart, the gravest first: each is [class, a word, the details].
function marksOf(node) {
  return [
    !node.open && [node.status.startsWith('Drain') ? 'closed' : 'down', node.status.toLowerCase(), node.reason],
    node.reserved_for && ['kept', 'reserved', `for ${node.reserved_for}`],
    node.drain_ahead && ['due', 'drain ahead', `${moment(node.drain_ahead.start)}, ${node.drain_ahead.reason}`],
    node.odd && ['odd', 'odd', 'its hardware'],
  ].filter(Boolean);
}

const classOf = (kind, marks) => [kind, ...marks.map(([name]) => name)].join(' ');
const titleOf = (node, marks) =>
  [`${node.name}: ${usage(node)}`, ...marks.map(([, word, details]) => details ? `${word}: ${details}` : word)].join('; ');

function tile(label, value, note, share) {
  return h('div', {class: 'tile'}, h('small', null, label), h('b', null, value), h('small', null, note),
      share !== undefined && bar(share || 0));
}

function tiles({nodes, totals}) {
  const open = nodes.filter(node => node.open);
  const sum = name => nodes.reduce((total, node) => total + node[name], 0);
  const resource = (label, name, words) =>
    tile(label, words(sum(`used_${name}`)), `in use, of ${words(sum(name))}`, sum(`used_${name}`) / sum(name));
  return h('div', {class: 'tiles'},
      tile('Nodes', number(open.length), open.length < nodes.length ? `open, of ${number(nodes.length)}` : 'all open'),
      resource('CPUs', 'cpus', number),
      resource('Memory', 'memory', size),
      sum('gpus') > 0 && resource('GPUs', 'gpus', number),
      tile('Jobs', number(totals.running), `running, ${number(totals.idle)} idle, ${number(totals.held)} held`));
}

function nodeCard(node) {
  const marks = marksOf(node);
  return h('a', {key: node.name, href: nodeHref(node.name), class: classOf('card', marks), title: titleOf(node, marks)},
      h('b', null, node.name), h('small', null, usage(node)), bar(used(node)),
      marks.length > 0 && h('small', {class: 'marks'}, marks.map(([, word]) => word).join(', ')));
}

// Thousands of tab stops would trap the keyboard, so it reaches these through the form above the map.
function nodeSquare(node) {
  const marks = marksOf(node);
  return h('a', {key: node.name, href: nodeHref(node.name), class: classOf('square', marks), tabindex: -1,
    title: titleOf(node, marks), style: `--used: ${Math.round(100 * used(node))}%`});
}

const legend = () => faint([['down', 'absent or unhealthy'], ['closed', 'drained'], ['kept', 'reserved'], ['due', 'drain ahead'], ['odd', 'odd hardware']]
    .map(([name, words]) => h('span', {class: 'key'}, h('span', {class: `square ${name}`, style: '--used: 0%'}), words)));

function map({nodes, switches}) {
  const parents = new Map(Object.entries(switches));
  const pathTo = name => parents.get(name) ? `${pathTo(parents.get(name))} › ${name}` : name;
  const groups = groupBy(nodes, node => node.switch);
  const dense = nodes.length > roomyNodes;
  return [
    dense && form({class: 'filters'}, ({name}) => go(`/nodes/${encodeURIComponent(name.trim())}`),
        field('Node', {name: 'name', required: true, placeholder: nodes[0].name}), h('button', null, 'Show')),
    h('div', {class: dense && groups.size > 1 && 'racks'}, [...groups].map(([name, members]) => h('div', {key: name},
        groups.size > 1 && h('h3', null, pathTo(name) || 'No switch'),
        h('div', {class: dense ? 'squares' : 'cards'}, members.map(dense ? nodeSquare : nodeCard))))),
    dense && legend(),
  ];
}

const kindColumns = [
  ['Nodes', kind => [h('b', null, `${kind.kind} `), kind.nodes, ` (${counted(kind.count, 'node')})`]],
  ['Each has', kind => `${kind.words.shape}, ${size(kind.memory)}`],
  ['Processor', kind => [kind.cpu_model, h('small', null, kind.words.caches)], 'wide'],
  ['Devices', kind => [kind.words.gpus, h('small', null, kind.words.network)], 'wide'],
];

export function view(pool) {
  const content = [
    tiles(pool),
    pool.findings.length > 0 && section('Worth a look',
        findings(pool.findings.map(finding => [h('b', null, finding.nodes), `: ${finding.words}`]))),
    section('Map', pool.nodes.length ? map(pool) : faint('No node has joined yet.')),
    section('What could start now', facts(pool.room.words)),
    section('Hardware', table('Kinds of hardware', kindColumns, pool.kinds)),
  ];
  return {title: 'Pool', content};
}
