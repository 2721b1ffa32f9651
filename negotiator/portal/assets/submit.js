// A form that queues a command. For more than it offers there is `gangway submit`.
import {notify} from './actions.js';
import {post} from './api.js';
import {h} from './dom.js';
import {faint, field, form, go} from './parts.js';

export const load = async () => null;

// Makes a second press of the button, or a repeat after a lost answer, queue nothing more.
let token = crypto.randomUUID();

// A string that merely looks like an expression must not become one.
const text = value => value.startsWith('/Expr(') ? `/Expr(${JSON.stringify(value)})/` : value;
const word = value => `'${value.replaceAll('\'', '\'\'')}'`;

function clusterOf(fields, id, visitor) {
  const copies = Number(fields.copies);
  const ranks = Number(fields.ranks);
  const directory = fields.directory.trim();
  if (!directory.startsWith('/')) throw new Error('the directory must be an absolute path');
  if (ranks > 1 && copies > 1) throw new Error('an MPI job is queued once; set either copies or ranks to 1');
  const command = fields.command.replaceAll('\r\n', '\n').trim();
  const common = {
    JobUniverse: ranks > 1 ? 11 : 5,
    Cmd: '/bin/sh',
    Arguments: `-c ${word(command)}`,
    JobBatchName: text(fields.name.trim() || command.split('\n')[0].slice(0, 80)),
    Iwd: text(directory),
    In: '/dev/null',
    JobUmask: visitor.umask,
    RequestCpus: Number(fields.cpus),
    Requirements: true,
    ShouldTransferFiles: 'NO',
  };
  if (fields.memory) common.RequestMemory = Number(fields.memory);
  else Object.assign(common, {RequestMemory: 128, DefaultRequestMemory: true});
  if (Number(fields.gpus)) common.RequestGPUs = Number(fields.gpus);
  if (fields.minutes) common.MaxRuntime = 60 * Number(fields.minutes);
  if (ranks > 1) Object.assign(common, {MinHosts: ranks, MaxHosts: ranks, ParallelShutdownPolicy: 'WAIT_FOR_ALL'});

  const rows = [...Array(copies).keys()];
  const files = suffix => rows.map(row => `"gangway-${id}.${row}.${suffix}"`);
  return {id, rows: copies, common, columns: {Out: files('out'), Err: files('err')}, inherited: visitor.environment,
    environments: rows.map(row => `GANGWAY_COPY=${row}`)};
}

async function submit(fields, visitor) {
  const own = token;
  try {
    const reserved = await post('/v1/cluster-ids', {});
    const queued = await post('/v1/clusters', {cluster: clusterOf(fields, reserved.cluster, visitor), token: own});
    token = crypto.randomUUID();
    if (queued.jobs === 1) go(`/jobs/${queued.cluster}.0`);
    else go('/queue', {find: queued.cluster});
  } catch (error) {
    notify(error.message, 'bad');
  }
}

export function view(_, {visitor}) {
  const count = (label, name, value, min, max, hint) =>
    field(label, {name, value, min, max, type: 'number', required: value !== undefined}, hint);
  const content = form({class: 'submit'}, fields => submit(fields, visitor),
      h('label', {class: 'whole'}, 'Command',
          h('textarea', {name: 'command', required: true, rows: 3, spellcheck: 'false', placeholder: './solver --steps 100'}),
          h('small', null, 'Run by /bin/sh, with the PATH of your sign-in.')),
      h('div', {class: 'whole'}, field('Directory', {name: 'directory', value: visitor.directory, required: true},
          'Output goes to gangway-JOB.out and .err there.')),
      field('Name', {name: 'name'}),
      count('Copies', 'copies', 1, 1, 10000, 'Each has its number in $GANGWAY_COPY.'),
      count('MPI ranks', 'ranks', 1, 1, 65536, 'More than 1 makes a gang.'),
      count('CPUs', 'cpus', 1, 1, 8192, 'For each copy or rank.'),
      count('Memory (MiB)', 'memory', undefined, 1, 1e9),
      count('GPUs', 'gpus', 0, 0, 1024),
      count('Time limit (minutes)', 'minutes', undefined, 1, 1e6, 'A limit lets it start in gaps.'),
      h('div', {class: 'whole'}, h('button', {class: 'primary'}, 'Submit'),
          faint('For a submit file, use gangway submit.')));
  return {title: 'Submit a job', content};
}
