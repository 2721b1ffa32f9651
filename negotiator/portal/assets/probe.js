// What `gangway probe` last measured: the links as heat maps, and each node's figures.
import {get} from './api.js';
import {h} from './dom.js';
import {faint, findings, nodeLink, section, table} from './parts.js';
import {byName, moment, nodeList, number} from './words.js';

// With more nodes than this, neighbours share a cell, which shows the worst of their links.
const mostCells = 64;
const mostLabels = 16;
const mostRows = 100;
// As on the page of `gangway probe --html`: the darkest cell is so many times worse than the best link, or more.
const darkest = 16;

export const load = () => get('/v1/probes');

const digits = value => value.toLocaleString('en', {maximumSignificantDigits: 3});
const figures = [
  {title: 'Bandwidth', of: link => link.bandwidth, power: -1, words: value => `${digits(value)} GB/s`},
  {title: 'Latency', of: link => link.latency, power: 1, words: value => `${digits(value)} µs`},
];

// By cell, its worst link. Raised to `power`, a figure is the larger the worse it is.
function cellsOf(nodes, {of, power}, cellOf) {
  const cells = new Map();
  let best = Infinity;
  for (const node of nodes) {
    for (const link of node.links.filter(each => cellOf.has(each.peer) && of(each) > 0)) {
      const cost = of(link) ** power;
      const ends = [cellOf.get(node.name), cellOf.get(link.peer)];
      best = Math.min(best, cost);
      for (const [x, y] of [ends, [...ends].reverse()]) {
        if (cost > (cells.get(`${x} ${y}`)?.cost ?? 0)) cells.set(`${x} ${y}`, {x, y, cost, between: `${node.name} and ${link.peer}`});
      }
    }
  }
  return {cells, best};
}

function heatMap(nodes, figure) {
  const perCell = Math.ceil(nodes.length / mostCells);
  const side = Math.ceil(nodes.length / perCell);
  const {cells, best} = cellsOf(nodes, figure, new Map(nodes.map((node, index) => [node.name, Math.floor(index / perCell)])));
  const words = cost => figure.words(cost ** figure.power);
  const font = side / 26;
  const labelled = [...Array(side).keys()].filter(cell => cell % Math.ceil(side / mostLabels) === 0);
  const nameAt = cell => nodes[cell * perCell].name;
  const margin = font * (0.65 * Math.max(...labelled.map(cell => nameAt(cell).length)) + 1);
  const square = ([key, {x, y, cost, between}]) => {
    const heat = Math.min(Math.log(cost / best) / Math.log(darkest), 1);
    return h('rect', {key, x, y, width: 0.96, height: 0.96, fill: `hsl(${50 - 50 * heat} 90% ${85 - 55 * heat}%)`},
        h('title', null, `${between}: ${words(cost)}`));
  };
  return cells.size > 0 && h('div', {key: figure.title}, h('h3', null, figure.title),
      h('svg', {viewBox: `${-margin} ${-margin} ${margin + side} ${margin + side}`, 'font-size': font, role: 'img',
        'aria-label': `${figure.title} between each two nodes`},
      h('rect', {class: 'unmeasured', width: side, height: side}),
      labelled.map(cell => [
        h('text', {x: -font / 2, y: cell + 0.5 + font / 3, 'text-anchor': 'end'}, nameAt(cell)),
        h('text', {x: font / 2, y: cell + 0.5 + font / 3, transform: 'rotate(-90)'}, nameAt(cell)),
      ]),
      [...cells].map(square)),
      h('div', {class: 'heat'}, h('small', null, words(best)), h('small', null, `${words(best * darkest)} or worse`)));
}

const extreme = (pick, items, of, words) => items.length > 0 && words(pick(...items.map(of)));
const columns = [
  ['Node', node => [nodeLink(node.name), node.findings.length > 0 && h('small', {class: 'bad'}, node.findings.map(({kind}) => kind.replace('_', ' ')).join(', '))]],
  ['GFLOP/s a core', node => extreme(Math.min, node.domains, domain => domain.arithmetic, digits), 'number'],
  ['Memory GB/s', node => extreme(Math.min, node.domains, domain => domain.memory_bandwidth, digits), 'number'],
  ['Best link', node => extreme(Math.max, node.links, figures[0].of, figures[0].words), 'number wide'],
  ['Least latency', node => extreme(Math.min, node.links, figures[1].of, figures[1].words), 'number wide'],
  ['Measured', node => `${moment(node.time)} by ${node.user}`, 'wide'],
];

export function view({nodes: unsorted}) {
  if (unsorted.length === 0) return {title: 'Probe', content: faint('Nothing has been measured yet. Run ', h('code', null, 'gangway probe'), '.')};
  const nodes = [...unsorted].sort((a, b) => byName(a.name, b.name));
  const found = new Set(nodes.flatMap(node => node.findings.map(finding => finding.text)));
  const slowFirst = [...nodes].sort((a, b) => b.findings.length - a.findings.length);
  const content = [
    found.size ? findings([...found]) : faint(`No node or link of ${nodeList(nodes.map(node => node.name))} is slow against its like.`),
    nodes.some(node => node.links.length) && section('Links', h('div', {class: 'maps'}, figures.map(figure => heatMap(nodes, figure))),
        faint('A blank cell was not measured.', nodes.length > mostCells && ' A cell stands for several nodes, and shows the worst of their links.')),
    section('Nodes', table('Nodes', columns, slowFirst.slice(0, mostRows), node => node.name),
        faint('Arithmetic and memory are those of a node\'s slowest NUMA domain.',
            nodes.length > mostRows && ` These are ${mostRows} of ${number(nodes.length)}, those with findings first.`)),
  ];
  return {title: 'Probe', content};
}
