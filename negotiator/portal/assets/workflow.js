// A DAG as a graph. Its own process has folded it into rows of boxes (launcher/dag/outline.hpp); this orders each row
// so that few lines cross, and lists the nodes of the box that is chosen.
import {withQuery} from './api.js';
import {h} from './dom.js';
import {faint, jobLink, section, table} from './parts.js';
import {counted, jobId, moment, number} from './words.js';

// In the order of a box's bar.
const states = ['done', 'running', 'idle', 'held', 'failed', 'futile', 'waiting'];
const meanings = {futile: 'cannot run', waiting: 'waiting for a parent'};
const shortly = state => state === 'futile' ? meanings.futile : state;
// In rem. A line that passes through a row takes a lane there.
const boxWidth = 8.5;
const boxHeight = 3.5;
const laneWidth = 0.6;
const gap = 0.6;
const rowHeight = 5.5;

// Gives rows of spots, each a box or a lane. `above` are the spots in the row before from which lines lead to it.
// All long lines from one box share their lanes.
function spotsOf(boxes) {
  const rows = [];
  const trails = [];
  const add = (row, spot) => {
    (rows[row] ??= []).push(spot);
    return spot;
  };
  const reach = (parent, row) => {
    const trail = trails[parent];
    for (let next = boxes[parent].row + trail.length; next <= row; ++next) trail.push(add(next, {above: [trail.at(-1)], width: laneWidth}));
    return trail[row - boxes[parent].row];
  };
  boxes.forEach((box, index) => {
    trails[index] = [add(box.row, {box, index, above: box.parents.map(parent => reach(parent, box.row - 1)), width: boxWidth})];
  });
  return rows;
}

// Each spot goes below the middle of those that lead to it, and each row is centred on 0.
function layOut(boxes) {
  const rows = spotsOf(boxes);
  const pull = spot => spot.above.reduce((sum, other) => sum + other.x / spot.above.length, 0);
  let width = 0;
  rows.forEach((row, index) => {
    const whole = row.reduce((sum, spot) => sum + spot.width + gap, 0);
    let left = -whole / 2;
    for (const spot of row.sort((a, b) => pull(a) - pull(b))) {
      Object.assign(spot, {x: left + (spot.width + gap) / 2, y: index * rowHeight});
      left += spot.width + gap;
    }
    width = Math.max(width, whole);
  });
  return {spots: rows.flat(), width, height: (rows.length - 1) * rowHeight + boxHeight};
}

function linesTo(spot) {
  const bend = spot.y - (rowHeight - boxHeight) / 2;
  const curves = spot.above.map(({x, y}) => `M${x} ${y + boxHeight}C${x} ${bend} ${spot.x} ${bend} ${spot.x} ${spot.y}`);
  return curves.join('') + (spot.box ? '' : `v${boxHeight}`);
}

const inWords = counts => states.filter(state => counts[state]).map(state => `${number(counts[state])} ${meanings[state] ?? state}`);
const gravest = counts => ['failed', 'held', 'running', 'idle', 'waiting', 'futile', 'done'].find(state => counts[state]);

function progress(counts) {
  return h('span', {class: 'progress', 'aria-hidden': 'true'},
      states.map(state => counts[state] > 0 && h('span', {key: state, class: `is-${state}`, style: `flex: ${counts[state]}`})));
}

function boxAt({box, index, x, y}, width, href, chosen) {
  const state = gravest(box.counts);
  const count = box.size === 1 ? '' : `${box.counts[state] < box.size ? `${number(box.counts[state])} of ` : ''}${number(box.size)} `;
  return h('a', {key: index, href: href(index), class: `box is-${state}`, 'aria-current': index === chosen && 'true',
    title: `${box.label}: ${inWords(box.counts).join(', ')}${box.layers > 1 ? `; in ${counted(box.layers, 'layer')}` : ''}`,
    style: `left: ${x + (width - boxWidth) / 2}rem; top: ${y}rem; width: ${boxWidth}rem; height: ${boxHeight}rem`},
  h('b', null, box.label), h('small', null, count, shortly(state)), progress(box.counts));
}

function picture(boxes, href, chosen) {
  const {spots, width, height} = layOut(boxes);
  return h('div', {class: 'graph', role: 'region', 'aria-label': 'Graph', tabindex: 0}, h('div', {style: `width: ${width}rem; height: ${height}rem`},
      h('svg', {viewBox: `${-width / 2} 0 ${width} ${height}`, 'aria-hidden': 'true'}, h('path', {d: spots.map(linesTo).join('')})),
      spots.filter(spot => spot.box).map(spot => boxAt(spot, width, href, chosen))));
}

const nodeColumns = [
  ['Node', node => [node.name, node.detail && h('small', null, node.detail)]],
  ['State', node => h('span', {class: `badge ${node.state}`}, shortly(node.state))],
  ['Job', node => node.cluster !== null && [jobLink(`${node.cluster}.0`, node.cluster), node.retry > 0 && h('small', null, `retry ${node.retry}`)]],
];

function nodesOf(box, boxes) {
  return h('div', {class: 'chosen'},
      h('h3', null, box.label),
      faint(inWords(box.counts).join(', '), box.layers > 1 && `; in ${counted(box.layers, 'layer')}, one after the other`,
          box.parents.length > 0 && `. After ${box.parents.map(parent => boxes[parent].label).join('; ')}`, '.',
          box.nodes.length < box.size && ` These are the first ${box.nodes.length}, by state.`),
      table('Nodes of the DAG', nodeColumns, box.nodes));
}

// Anyone may see the counts of the DAG's job, also when the graph is not to be had.
function countsOf(job) {
  return {done: job.DAG_NodesDone, failed: job.DAG_NodesFailed, futile: job.DAG_NodesFutile, waiting: job.DAG_NodesUnready};
}

function summary(job, boxes) {
  const counts = boxes ? Object.fromEntries(states.map(state => [state, boxes.reduce((sum, box) => sum + box.counts[state], 0)])) : countsOf(job);
  const total = boxes ? boxes.reduce((sum, box) => sum + box.size, 0) : job.DAG_NodesTotal ?? 0;
  const rest = total - Object.values(counts).reduce((sum, count) => sum + (count ?? 0), 0);
  const jobs = (page, label) => h('a', {href: `#${withQuery(`/${page}`, {constraint: `DAGManJobId == ${job.ClusterId}`})}`}, label);
  return [
    job.DAG_Message && h('p', {class: 'bad'}, job.DAG_Message),
    h('p', {class: 'tally'}, `${counted(total, 'node')}:`, states.filter(state => counts[state]).map(state =>
      h('span', {class: 'key'}, h('span', {class: `swatch is-${state}`}), inWords({[state]: counts[state]}))),
    rest > 0 && h('span', {class: 'key'}, `${number(rest)} under way`),
    h('span', null, 'Their jobs: ', jobs('queue', 'in the queue'), ', ', jobs('history', 'ended'))),
  ];
}

export function workflowOf(job, {boxes, time, problem}, query) {
  const href = index => `#/jobs/${jobId(job)}?box=${index}`;
  // At first the box that most needs a look.
  const urgent = ['failed', 'held', 'running'].map(state => boxes?.findIndex(box => box.counts[state])).find(index => index >= 0);
  const chosen = boxes?.[query.box] ? Number(query.box) : urgent ?? 0;
  return section('Workflow',
      summary(job, boxes),
      problem && faint(problem),
      boxes?.length > 0 && h('div', {class: 'workflow'}, picture(boxes, href, chosen), nodesOf(boxes[chosen], boxes)),
      boxes && [1, 5].includes(job.JobStatus) && faint(`The DAG does not run now. This is how it stood at ${moment(time)}.`));
}
