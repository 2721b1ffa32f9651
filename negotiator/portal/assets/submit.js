// A form that queues a command, a batch script or a submit file.
import {notify, redraw} from './actions.js';
import {get} from './api.js';
import {h} from './dom.js';
import {field, form, go} from './parts.js';
import {estimate, kindOf, submit} from './submission.js';
import {counted} from './words.js';

const kinds = {
  run: ['command', 'Run by bash in each slot, with the PATH of your sign-in. Output goes to gangway-JOB.out and .err, a pair for each rank.'],
  batch: ['batch script', 'It runs once, on the first node. Its #SBATCH lines count, and the fields below hold against them.'],
  submit: ['submit file', 'Read on your submit host, as gangway submit would read it.'],
};

// The commands' options by their names, in groups. One is for a command and a script, unless it says `only`.
const count = {type: 'number', min: 1};
const anyKind = {only: Object.keys(kinds), placeholder: '12 or 12.3'};
const groups = {
  '': {
    name: {label: 'Name'},
    queue: {label: 'Queue', choices: site => site.queues.map(queue => queue.name)},
    nodes: {label: 'Nodes', ...count, hint: 'Nodes or ranks make a gang.'},
    slots: {label: 'MPI ranks', ...count, hint: 'In all. No mpirun is needed.'},
    cpus: {label: 'CPUs', ...count, hint: 'For each rank or copy.'},
    memory: {label: 'Memory', placeholder: '512M or 4G', hint: 'For each rank or copy.'},
    gpus: {label: 'GPUs', ...count, min: 0, hint: 'For each rank or copy.'},
    time: {label: 'Time limit', placeholder: '10m or 01:30:00', pattern: '.*[a-zA-Z:].*', hint: 'With a unit. Lets it start in gaps.'},
    copies: {label: 'Copies', ...count, only: ['run'], hint: 'Numbered in $GANGWAY_COPY.'},
    array: {label: 'Array', only: ['batch'], placeholder: '0-99%10'},
  },
  'Placement': {
    'per-node': {label: 'Ranks on each node', ...count},
    'distribution': {label: 'Number the ranks', choices: () => ['block', 'cyclic']},
    'spread': {label: 'Spread over', choices: () => ['packed', 'sockets', 'numa']},
    'bind': {label: 'Bind to', choices: () => ['cores', 'threads', 'none']},
    'constraint': {label: 'Constraint', placeholder: 'Arch == "X86_64"'},
    'exclusive': {label: 'Whole nodes', type: 'checkbox'},
    'local-memory': {label: 'Only local memory', type: 'checkbox'},
    'show-map': {label: 'Print the rank map', type: 'checkbox'},
  },
  'Files and account': {
    container: {label: 'Container', placeholder: 'docker://debian:12'},
    send: {label: 'Further files', list: true, hint: 'With commas, for nodes that share no drive.'},
    group: {label: 'Group to charge'},
    label: {label: 'One output for all ranks, labelled', type: 'checkbox', only: ['run']},
  },
  'Waiting for other jobs': {
    'after': {label: 'After the success of', ...anyKind},
    'after-any': {label: 'After the end of', ...anyKind},
    'after-failure': {label: 'After the failure of', ...anyKind},
    'after-each': {label: 'Each after its like in', ...anyKind, placeholder: '12'},
    'after-start': {label: 'After the start of', ...anyKind},
  },
  'Warnings and mail': {
    'warn': {label: 'Signal before the limit', placeholder: 'USR1@5m'},
    'mail': {label: 'Mail at', placeholder: 'begin,end,failure'},
    'mail-to': {label: 'Mail to'},
  },
};
const allOptions = Object.assign({}, ...Object.values(groups));
const optionsFor = (kind, options) => Object.entries(options).filter(([, {only = ['run', 'batch']}]) => only.includes(kind));

// What is typed outlasts a look at another page, a reload and a new sign-in, until it is queued.
const draftKey = visitor => `draft ${visitor.user}`;
const draftOf = visitor => JSON.parse(sessionStorage.getItem(draftKey(visitor))) ?? {};

// "sent" lasts until the form is opened again.
let stage = 'editing';
// What the last press came to: {words, kind, option}.
let outcome = null;

export function load() {
  if (stage === 'sent') stage = 'editing';
  return get('/v1/queues');
}

function jobOf(fields) {
  const text = fields.command.replaceAll('\r\n', '\n');
  const kind = fields.kind || kindOf(text);
  const valueOf = ({type, list}, given = '') =>
    type === 'checkbox' ? given !== '' : list ? given.split(',').map(item => item.trim()) : given.trim();
  const options = Object.fromEntries(optionsFor(kind, allOptions).map(([name, option]) => [name, valueOf(option, fields[name])]));
  return {kind, text, directory: fields.directory.trim(), options};
}

// The commands call the text standard input, and a field by its option.
const placeInText = /^(warning: )?(?:<stdin>|standard input|-):(\d+):/gm;
const leadingOption = /^--([a-z-]+)(?=:)/m;

function inFormsWords(message) {
  return message.replace(leadingOption, (word, option) => allOptions[option]?.label ?? word)
      .replace(placeInText, '$1Line $2:').replace(/^standard input/gm, 'The text');
}

function showRefusal({message, status}, queuing) {
  const unknown = queuing && [0, 504].includes(status);
  const words = unknown ? `The job may or may not be queued: ${message.split(';')[0]}. Submit it again: it will not run twice.`
    : inFormsWords(message);
  outcome = {words, kind: 'bad', option: message.match(leadingOption)?.[1]};
  const text = document.querySelector('[name=command]');
  const line = [...message.matchAll(placeInText)].find(([, warning]) => !warning)?.[2];
  const wrong = outcome.option && document.querySelector(`main [name=${outcome.option}]`);
  wrong?.closest('details')?.setAttribute('open', '');
  wrong?.focus();
  if (!text || !line) return;
  const lines = text.value.split('\n');
  const end = lines.slice(0, line).join('\n').length;
  text.setSelectionRange(end - (lines[line - 1]?.length ?? 0), end);
  text.focus();
}

function showQueued({cluster, jobs, messages}) {
  const tell = () => notify(`Submitted ${counted(jobs, 'job')} as cluster ${cluster}.\n${inFormsWords(messages)}`.trim(), messages ? 'warn' : 'good');
  if (!location.hash.startsWith('#/submit')) return tell();
  // A move clears the notice.
  addEventListener('hashchange', tell, {once: true});
  if (jobs === 1) go(`/jobs/${cluster}.0`);
  else go('/queue', {find: cluster});
}

async function send(fields, visitor, queuing) {
  if (stage !== 'editing') return;
  [stage, outcome] = ['sending', null];
  redraw();
  try {
    if (queuing) {
      const queued = await submit(jobOf(fields), visitor);
      sessionStorage.removeItem(draftKey(visitor));
      stage = 'sent';
      showQueued(queued);
    } else {
      const {summary, messages} = await estimate(jobOf(fields), visitor);
      outcome = {words: `${summary}.\n${inFormsWords(messages)}`.trim(), kind: 'plain'};
    }
  } catch (error) {
    showRefusal(error, queuing);
  }
  if (stage === 'sending') stage = 'editing';
  redraw();
  document.querySelector('.submit [role=alert]')?.scrollIntoView({block: 'nearest'});
}

function choice(label, name, value, pairs) {
  return h('label', {key: name}, label, h('select', {name},
      pairs.map(([word, text = word]) => h('option', {value: word, selected: word === (value ?? '')}, text))));
}

function control(name, {label, hint, choices, type, min, placeholder, pattern}, value, site) {
  if (choices) return choice(label, name, value, [['', 'default'], ...choices(site).map(word => [word])]);
  if (type === 'checkbox') return h('label', {key: name, class: 'flag'}, h('input', {name, type, checked: Boolean(value)}), label);
  const labelled = field(label, {name, type, min, placeholder, pattern, value, 'aria-invalid': outcome?.option === name && 'true'}, hint);
  return {...labelled, props: {key: name}};
}

export function view(site, {visitor}) {
  const draft = draftOf(visitor);
  const guess = kindOf(draft.command ?? '');
  const kind = draft.kind || guess;
  const oninput = ({target}) => {
    const value = target.type === 'checkbox' ? target.checked : target.value;
    sessionStorage.setItem(draftKey(visitor), JSON.stringify({...draftOf(visitor), [target.name]: value}));
    redraw();
  };
  const group = ([title, options]) => {
    const offered = optionsFor(kind, options);
    const controls = h('div', {key: title, class: 'fields'}, offered.map(([name, option]) => control(name, option, draft[name], site)));
    const set = offered.filter(([name]) => draft[name]).length;
    return offered.length > 0 && (title ? h('details', {key: title}, h('summary', null, title, set > 0 && ` (${set} set)`), controls) : controls);
  };
  const askEstimate = ({target}) => target.form.reportValidity() && send(Object.fromEntries(new FormData(target.form)), visitor, false);
  const clear = () => {
    sessionStorage.removeItem(draftKey(visitor));
    outcome = null;
    redraw();
  };
  const idle = stage === 'editing';
  const content = form({class: 'submit', oninput, onchange: oninput}, fields => send(fields, visitor, true),
      h('label', null, 'Command, batch script or submit file',
          h('textarea', {name: 'command', required: true, rows: kind === 'run' ? 3 : 12, spellcheck: 'false',
            placeholder: './solver --steps 100', value: draft.command}),
          h('small', null, kinds[kind][1])),
      h('div', {class: 'fields'},
          choice('Kind of text', 'kind', draft.kind, [['', `${kinds[guess][0]} (auto)`], ...Object.entries(kinds).map(([word, [text]]) => [word, text])]),
          h('div', {class: 'rest'}, field('Directory', {name: 'directory', value: draft.directory ?? visitor.directory, required: true}))),
      Object.entries(groups).map(group),
      outcome && h('div', {key: 'outcome', class: outcome.kind === 'bad' ? 'problem' : 'estimate', role: 'alert'}, outcome.words),
      h('div', {key: 'buttons', class: 'buttons'},
          h('button', {class: 'primary', 'aria-disabled': !idle && 'true'}, 'Submit'),
          h('button', {type: 'button', 'aria-disabled': !idle && 'true', onclick: askEstimate}, 'When would it start?'),
          h('button', {type: 'button', onclick: clear}, 'Clear')));
  return {title: 'Submit a job', content};
}
