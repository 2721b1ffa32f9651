// One node: its packages, NUMA nodes, caches and cores, with the job on each.
import {get} from './api.js';
import {h} from './dom.js';
import {drainsOf, loadDrains} from './drains.js';
import {facts, findings, hue, jobLink, section, table} from './parts.js';
import {counted, moment, ranges, size} from './words.js';

export const load = ({name}) => Promise.all([get(`/portal/nodes/${encodeURIComponent(name)}`), loadDrains()]);

// Runs of neighbours with the same key.
function runsOf(items, keyOf) {
  const runs = [];
  for (const item of items) {
    if (runs.length && keyOf(runs.at(-1)[0]) === keyOf(item)) runs.at(-1).push(item);
    else runs.push([item]);
  }
  return runs;
}

// `unused` is what a core without a job is called.
function core(cpu, unused) {
  const title = `Core ${cpu.core}, threads ${ranges(cpu.pus)}`;
  if (cpu.job === null) return h('span', {class: 'core', title}, h('small', null, cpu.core), unused);
  return h('a', {class: 'core taken', href: `#/jobs/${cpu.job}`, style: hue(cpu.job),
    title: `${title}: ${cpu.rank === null ? 'its job has the whole node' : `rank ${cpu.rank}`}`},
      h('small', null, cpu.core), cpu.job);
}

function numaTitle(node, index) {
  const {memory} = node.numa_list[index];
  return memory ? `NUMA ${index} · ${size(memory)}` : `NUMA ${index}`;
}

function packageBox(node, cpus) {
  // Where each core has a last-level cache of its own, the caches make no groups.
  const shared = node.cpu_list.at(-1).cache + 1 < node.cores;
  const level = shared && node.caches.find(cache => cache.level.startsWith('L'))?.level;
  return h('div', {class: 'package'}, h('h3', null, `Package ${cpus[0].package}`),
      runsOf(cpus, cpu => `${cpu.numa_node} ${shared && cpu.cache}`).map(group => [
        h('small', null, numaTitle(node, group[0].numa_node), level && ` · ${level} #${group[0].cache}`),
        h('div', {class: 'cores'}, group.map(cpu => core(cpu, node.open ? 'free' : 'closed'))),
      ]));
}

const gpuColumns = [
  ['GPU', gpu => gpu.device],
  ['Model', gpu => gpu.model],
  ['Memory', gpu => gpu.memory ? size(gpu.memory) : '', 'wide'],
  ['NUMA', gpu => ranges(gpu.numa_nodes)],
  ['Job', gpu => gpu.job === null ? 'free' : jobLink(gpu.job)],
];

const networkColumns = [
  ['Interfaces', card => card.interfaces.join(', ')],
  ['Kind', card => card.kind],
  ['NUMA', card => ranges(card.numa_nodes)],
];

export function view([node, drains]) {
  const coreless = [...node.numa_list.keys()].filter(index => !node.cpu_list.some(cpu => cpu.numa_node === index));
  const content = [
    facts([
      ['State', node.status + (node.pretend ? `, a pretend node on ${node.host}` : '')],
      ['Reason', node.reason],
      ['Reserved for', node.reserved_for],
      ['Drain ahead', node.drain_ahead && `${moment(node.drain_ahead.start)}: ${node.drain_ahead.reason}`],
      ['Switch', node.switch],
      ['Processor', node.cpu_model],
      ['Shape', node.words.shape],
      ['Caches', node.words.caches],
      ['Memory', size(node.memory)],
      ['Memory without cores', coreless.map(index => numaTitle(node, index)).join(', ')],
      ['In use', `${node.used_cpus} of ${counted(node.cpus, 'CPU')}, ${size(node.used_memory)}`],
      ['Free', `${counted(node.free_cpus, 'CPU')}, ${size(node.free_memory)}`],
    ]),
    findings(node.findings),
    section('Cores', h('div', {class: 'packages'},
        runsOf(node.cpu_list, cpu => cpu.package).map(cpus => packageBox(node, cpus)))),
    node.gpus > 0 && section('GPUs', table('GPUs', gpuColumns, node.gpu_list)),
    node.network_cards > 0 && section('Network', table('Network cards', networkColumns, node.network_list)),
    drainsOf(drains, node),
  ];
  return {title: node.name, content};
}
