// From the submit form's fields to the `gangway run`, `batch` or `submit` that the user's submit host then runs.
import {digestOf, post} from './api.js';

// Which of the three the text is for.
export function kindOf(text) {
  if (/^\s*#!(?!.*submit)/.test(text) || /^#SBATCH\b/m.test(text)) return 'batch';
  return /^[ \t]*(queue(\s|$)|(executable|universe)[ \t]+=)/im.test(text) ? 'submit' : 'run';
}

const shellsOwn = `. alias bg bind break builtin caller cd command compgen complete compopt continue coproc declare dirs disown
  do done echo else enable esac eval exec exit export fc fg fi getopts hash help history jobs kill let local logout mapfile popd printf
  pushd pwd read readarray readonly return set shift shopt source suspend test then time times trap type typeset ulimit umask unalias
  unset wait`.split(/\s+/);

// When a program crashes under a shell, the shell only exits with 128 and the signal's number. Bash lets its last
// program take its place, so that the job ends by the signal itself, but not always after "&&", and never with a
// redirection. There it is told to, if the text is so simple that this changes nothing else.
function keepingSignals(text, environment) {
  const bare = text.replace(/'[^']*'|"[^"\\]*"/g, quoted => '_'.repeat(quoted.length)).replace(/>&|&>/g, '>>');
  const last = bare.match(/(?<=(?:^|\n|;|&&) *)([a-z.~\/][\w.\/+-]*)(?: [^\n;&|]*)?$/i);
  if (!last || /['"\\`(#]|<<|\|\s*\n|\b(trap|function)\b/.test(bare) || !/[<>]|&&/.test(bare)) return text;
  const mayBeFunction = /(^|[\s;&])(source|eval|\.) /.test(bare) || /BASH_(ENV|FUNC_)/.test(JSON.stringify(environment));
  const isProgram = last[1].includes('/') || !shellsOwn.includes(last[1]) && !mayBeFunction;
  return isProgram ? `${text.slice(0, last.index)}exec ${text.slice(last.index)}` : text;
}

// `options` are by the names that the commands have for them; true is a flag, and a list is given item by item.
function requestOf({kind, text, directory, options}, {environment, umask}) {
  const command = text.trim();
  if (kind === 'run') options = {...options, name: options.name || [...command.split('\n')[0]].slice(0, 80).join('')};
  const words = Object.entries(options).flatMap(([name, values]) =>
    [values].flat().filter(Boolean).map(value => value === true ? `--${name}` : `--${name}=${value}`));
  const shell = options.container ? '/bin/sh' : '/bin/bash';
  const last = {run: ['--', shell, '-c', keepingSignals(command, environment)], batch: ['--', '-'], submit: ['-']}[kind];
  return {command: kind, arguments: [...words, ...last], input: kind === 'run' ? '' : `${text}\n`, directory, environment, umask};
}

const postWith = (option, request) => post('/v1/submissions', {...request, arguments: [option, ...request.arguments]});

export const estimate = (job, visitor) => postWith('--estimate', requestOf(job, visitor));

// A job keeps its token until its submit is answered, also across a reload. So a repeat after a lost answer queues
// nothing more, and any other job is queued.
export async function submit(job, visitor) {
  const key = `token ${await digestOf(JSON.stringify(job))}`;
  const token = sessionStorage.getItem(key) ?? crypto.randomUUID();
  sessionStorage.setItem(key, token);
  const queued = await postWith(`--token=${token}`, requestOf(job, visitor));
  sessionStorage.removeItem(key);
  return queued;
}
