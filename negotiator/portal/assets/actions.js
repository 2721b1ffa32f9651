// Holding, releasing, removing and retrying jobs, and telling the user what came of it.
import {post} from './api.js';
import {h, render} from './dom.js';
import {field} from './parts.js';
import {counted, number} from './words.js';

let notice = null;
let outage = false;

function showNotices() {
  render(document.getElementById('notice'),
      outage && h('p', {key: 'outage', class: 'bad'},
          'The negotiator does not answer, so this page is out of date. After a restart, run gangway portal again.'),
      notice && h('p', {class: notice.kind}, notice.words));
}

export function notify(words, kind = 'good') {
  notice = words ? {words, kind} : null;
  showNotices();
}

// Whatever went wrong during an outage ends with it.
export function noteOutage(lasts) {
  if (outage && !lasts && notice?.kind === 'bad') notice = null;
  outage = lasts;
  showNotices();
}

// These have the page load its data again now, and show the data that it has again.
export const refresh = () => new Promise(shown => dispatchEvent(new CustomEvent('refresh', {detail: shown})));
export const redraw = () => dispatchEvent(new Event('redraw'));

// By the second click of a double click, another button may lie under the pointer.
export function onSingleClick(act = () => {}) {
  return event => event.detail > 1 ? event.preventDefault() : act();
}

// Gives the reason typed, or null if the user backs out.
function confirm(question, verb, takesReason) {
  const dialog = document.querySelector('dialog');
  render(dialog);
  render(dialog, h('form', {method: 'dialog'},
      h('h2', {id: 'question'}, question),
      takesReason && field('Reason (optional)', {name: 'reason'}),
      h('p', {class: 'buttons'},
          h('button', {value: 'yes', class: 'primary', onclick: onSingleClick()}, verb),
          h('button', {value: 'no', onclick: onSingleClick()}, 'Cancel'))));
  dialog.returnValue = 'no';
  dialog.showModal();
  return new Promise(resolve => {
    dialog.onclose = () => resolve(dialog.returnValue === 'yes' ? dialog.querySelector('input')?.value ?? '' : null);
  });
}

const verbs = {
  Hold: {past: 'Held', others: 'held already, or have ended', takesReason: true},
  Release: {past: 'Released', others: 'not held'},
  Remove: {past: 'Removed', others: 'out of the queue', takesReason: true},
  Retry: {past: 'Retried', others: 'not failed'},
};

async function change(verb, {selection, matches}, done) {
  const {past, others, takesReason} = verbs[verb];
  const which = matches ? `all ${number(matches)} matching jobs`
    : selection.ids.length === 1 ? `job ${selection.ids[0]}` : counted(selection.ids.length, 'job');
  const reason = takesReason || matches ? await confirm(`${verb} ${which}?`, verb, takesReason) : '';
  if (reason === null) return;
  notify(`${verb} ${which}…`, 'faint');
  try {
    const {changed, problems} = await post(`/v1/jobs/${verb.toLowerCase()}`, {...selection, reason: reason || undefined});
    const rest = changed < matches && !problems.length && `the other matches are not yours, or are ${others}`;
    const words = [`${past} ${counted(changed, 'job')}`, rest, ...problems.slice(0, 3)].filter(Boolean).join('; ');
    notify(`${words}.`, problems.length ? 'bad' : 'good');
    done();
  } catch (error) {
    notify(error.status === 0 ? `${error.message}; see below whether it was done` : error.message, 'bad');
  }
  await refresh();
}

// From a press until the page shows what came of it.
let busy = false;

// `jobs` is a list of ids, or else a filter's {selection, matches}: its form in the API, and how many jobs it finds.
export function actionButtons(offered, jobs, done = () => {}) {
  const press = async verb => {
    if (busy) return;
    busy = true;
    await change(verb, Array.isArray(jobs) ? {selection: {ids: jobs}} : jobs, done).finally(() => busy = false);
  };
  return offered.map(verb =>
    h('button', {key: verb, type: 'button', disabled: jobs.length === 0, onclick: onSingleClick(() => press(verb))}, verb));
}
