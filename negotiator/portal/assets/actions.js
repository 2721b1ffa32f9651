// Holding, releasing and removing jobs, and telling the user what came of it.
import {post} from './api.js';
import {h, render} from './dom.js';
import {field} from './parts.js';
import {counted} from './words.js';

export function notify(words, kind = 'good') {
  render(document.getElementById('notice'), words && h('p', {class: kind}, words));
}

// These have the page load its data again now, and show the data that it has again.
const refresh = () => dispatchEvent(new Event('refresh'));
export const redraw = () => dispatchEvent(new Event('redraw'));

// Gives the reason typed, or null if the user backs out.
function confirmWithReason(question, verb) {
  const dialog = document.querySelector('dialog');
  render(dialog);
  render(dialog, h('form', {method: 'dialog'},
      h('h2', {id: 'question'}, question),
      field('Reason (optional)', {name: 'reason'}),
      h('p', {class: 'buttons'},
          h('button', {value: 'yes', class: 'primary'}, verb),
          h('button', {value: 'no'}, 'Cancel'))));
  dialog.returnValue = 'no';
  dialog.showModal();
  return new Promise(resolve => {
    dialog.onclose = () => resolve(dialog.returnValue === 'yes' ? dialog.querySelector('input').value : null);
  });
}

const pastTense = {Hold: 'Held', Release: 'Released', Remove: 'Removed'};

async function change(verb, ids, done) {
  const which = ids.length === 1 ? `job ${ids[0]}` : counted(ids.length, 'job');
  const reason = verb === 'Release' ? '' : await confirmWithReason(`${verb} ${which}?`, verb);
  if (reason === null) return;
  try {
    const {changed, problems} = await post(`/v1/jobs/${verb.toLowerCase()}`, reason ? {ids, reason} : {ids});
    const words = [`${pastTense[verb]} ${counted(changed, 'job')}`, ...problems.slice(0, 3)].join('; ');
    notify(`${words}.`, problems.length ? 'bad' : 'good');
    done();
  } catch (error) {
    notify(error.message, 'bad');
  }
  refresh();
}

export function actionButtons(verbs, ids, done = () => {}) {
  return verbs.map(verb =>
    h('button', {key: verb, type: 'button', disabled: !ids.length, onclick: () => change(verb, ids, done)}, verb));
}
