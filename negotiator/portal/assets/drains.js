// The drains of some nodes, and for an admin the means to drain and to resume.
import {notify, onSingleClick, refresh} from './actions.js';
import {get, post} from './api.js';
import {h} from './dom.js';
import {faint, field, form, section, table} from './parts.js';
import {counted, groupBy, moment, nodeList} from './words.js';

export async function loadDrains() {
  const [{drains}, {admin}] = await Promise.all([get('/v1/drains'), get('/v1/caller')]);
  return {drains, admin};
}

let busy = false;
// It keys the form, which so is empty again after each drain.
let drainsSent = 0;

async function change(verb, body, tell) {
  if (busy) return;
  busy = true;
  try {
    notify(tell(await post(`/v1/nodes/${verb}`, body)));
  } catch (error) {
    notify(error.message, 'bad');
  }
  busy = false;
  refresh();
}

function drain({nodes, reason, start, hours}) {
  const from = start ? new Date(start) / 1000 : undefined;
  const body = {...nodes.trim() === '*' ? {all: true} : {nodes: nodes.trim().split(/\s+/)}, reason: reason.trim() || undefined,
    start: from, end: hours ? (from ?? Date.now() / 1000) + 3600 * hours : undefined};
  change('drain', body, ({nodes: names, busy: running}) => {
    ++drainsSent;
    return start ? `${nodeList(names)} will take no jobs from ${moment(from)}.` :
      `No job starts on ${nodeList(names)} now${running ? `; jobs still run on ${counted(running, 'node')}` : ''}.`;
  });
}

function resumeButton(label, body) {
  const tell = ({nodes, drains}) => (nodes.length ? `Resumed ${nodeList(nodes)}` : 'There was nothing to resume') +
      (drains.length ? `; ${counted(drains.length, 'other drain')} ${drains.length === 1 ? 'stays' : 'stay'}.` : '.');
  return h('button', {type: 'button', 'aria-label': label, onclick: onSingleClick(() => change('resume', body, tell))}, 'Resume');
}

function drainForm(node) {
  return form({key: drainsSent, class: 'filters', 'aria-label': 'Drain'}, fields => drain({nodes: node?.name, ...fields}),
      !node && field('Nodes, or * for all', {name: 'nodes', required: true, placeholder: 'node[01-04]'}),
      field('Reason', {name: 'reason'}),
      field('From (now if empty)', {name: 'start', type: 'datetime-local'}),
      field('Hours (until resumed if empty)', {name: 'hours', type: 'number', min: 0.01, step: 'any'}),
      h('button', {onclick: onSingleClick()}, 'Drain'));
}

function periodsOf(drains) {
  const words = ({state, start, end, deadline}) => `${state}, from ${moment(start)}${end ? ` to ${moment(end)}` : ''}` +
      (deadline && state !== 'drained' ? `; jobs are evicted at ${moment(deadline)}` : '');
  return [...groupBy(drains, words)].map(([period, some]) => h('div', null, h('b', null, nodeList(some.map(one => one.node))), ` ${period}`));
}

// Of the whole pool, or of `node`. A row is a reason, since that is what a resume ends.
export function drainsOf({drains, admin}, node) {
  const rows = [...groupBy(drains.filter(one => !node || one.node === node.name), one => one.reason)];
  const resume = ([reason, some]) => resumeButton(`Resume: ${reason}`, {nodes: [...new Set(some.map(one => one.node))], reason});
  const columns = [['Reason', ([reason]) => reason], ['Nodes and times', ([, some]) => periodsOf(some)], admin && ['End it', resume]];
  return (admin || rows.length > 0 || !node) && section('Drains',
      rows.length ? table('Drains', columns.filter(Boolean), rows, ([reason]) => reason) : faint('None, now or ahead.'),
      admin && node?.status === 'Unhealthy' && h('p', {class: 'buttons'}, resumeButton('Resume the unhealthy node', {nodes: [node.name]}),
          h('small', null, 'It has taken itself out of service. This also ends its drains that are in force.')),
      admin && drainForm(node));
}
