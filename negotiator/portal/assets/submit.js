// A form that queues a command. For more than it offers there is `gangway submit`.
import {notify} from './actions.js';
import {post} from './api.js';
import {h} from './dom.js';
import {faint, field, form, go} from './parts.js';

export const load = async () => null;

// Makes a second press of the button, or a repeat after a lost answer, queue nothing more.
let token = crypto.randomUUID();

const number = text => text ? Number(text) : null;

function specOf(fields, visitor) {
  const command = fields.command.replaceAll('\r\n', '\n').trim();
  const gang = Number(fields.ranks) > 1;
  return {
    command: ['/bin/sh', '-c', command],
    name: fields.name.trim() || command.split('\n')[0].slice(0, 80),
    directory: fields.directory.trim(),
    environment: visitor.environment,
    umask: visitor.umask,
    copies: number(fields.copies),
    slots: gang ? number(fields.ranks) : null,
    cpus: number(fields.cpus),
    memory: number(fields.memory),
    gpus: number(fields.gpus) || null,
    time_limit: 60 * number(fields.minutes) || null,
    output: 'gangway-$(Cluster).$(Process).out',
    error: 'gangway-$(Cluster).$(Process).err',
    transfer: false,
  };
}

async function submit(fields, visitor) {
  const own = token;
  try {
    const queued = await post('/v1/clusters', {spec: specOf(fields, visitor), token: own});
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
