// Signs in, shows the page that the address names, and keeps it live. A page is a module with load(route), which
// fetches its data, and view(data, route), which gives its title and content.
import {noteOutage, notify} from './actions.js';
import {reportSignOuts, signIn, signOut, whoIsSignedIn} from './api.js';
import {h, render} from './dom.js';
import * as job from './job.js';
import * as node from './node.js';
import * as pool from './pool.js';
import * as probe from './probe.js';
import * as queue from './queue.js';
import * as share from './share.js';
import * as site from './site.js';
import * as submit from './submit.js';
import * as timeline from './timeline.js';
import * as usage from './usage.js';

const pages = new Map(Object.entries({pool, nodes: node, queue, history: queue, jobs: job, timeline, usage, share, site, probe, submit}));
const menu = {pool: 'Pool', queue: 'Queue', history: 'History', timeline: 'Timeline', usage: 'Usage', share: 'Fair share',
  site: 'Site', probe: 'Probe', submit: 'Submit'};
const main = document.querySelector('main');

let visitor = null;
let live = true;
let shownPath = null;
let generation = 0;
let timer;
let redraw = () => {};

function currentRoute() {
  const address = new URL(location.hash.slice(1), 'http://portal');
  const [, page, name = ''] = address.pathname.split('/');
  return {page: page || 'pool', name: decodeURIComponent(name), query: Object.fromEntries(address.searchParams), visitor};
}

function showHeader() {
  const page = location.hash.match(/^#\/(\w+)/)?.[1] ?? 'pool';
  render(document.querySelector('header'),
      h('button', {class: 'skip', onclick: () => main.focus()}, 'Skip to content'),
      h('strong', null, h('img', {src: 'icon.svg', alt: ''}), 'Gangway'),
      visitor && h('nav', {'aria-label': 'Pages'}, Object.entries(menu).map(([name, label]) =>
        h('a', {href: `#/${name}`, 'aria-current': name === page && 'page'}, label))),
      visitor && h('span', {class: 'visitor'},
          h('span', {class: `badge ${live ? 'running' : 'failed'}`}, live ? 'live' : 'offline'),
          visitor.user,
          h('button', {onclick: () => signOut().then(showAnew).then(reportSignOuts)}, 'Sign out')));
}

function setLive(answers) {
  live = answers;
  noteOutage(!live);
  showHeader();
}

function showPage(path, {title, content}) {
  document.title = `${title} · Gangway`;
  render(main, h('div', {key: path}, h('h1', null, title), content));
  // After a move the keyboard starts from the new content, as it would on a new page.
  if (shownPath !== null && path !== shownPath) {
    main.focus({preventScroll: true});
    scrollTo(0, 0);
  }
  shownPath = path;
  main.ariaBusy = 'false';
}

function showSignedOut() {
  visitor = null;
  redraw = () => {};
  setLive(true);
  const content = h('p', null, 'Run ', h('code', null, 'gangway portal'), ' and open the link that it prints.');
  showPage('signed out', {title: 'Sign in', content});
}

async function show() {
  const own = ++generation;
  const began = performance.now();
  const path = location.hash.split('?')[0];
  clearTimeout(timer);
  try {
    visitor ??= await whoIsSignedIn();
    const route = currentRoute();
    const page = pages.get(route.page);
    if (!page) throw new Error('there is no such page');
    const data = await page.load(route);
    if (own !== generation) return;
    setLive(true);
    redraw = () => showPage(path, page.view(data, route));
    redraw();
  } catch (error) {
    if (own !== generation) return;
    if (error.status === 401) return showSignedOut();
    setLive(error.status !== 0);
    if (live || path !== shownPath) {
      redraw = () => {};
      showPage(path, {title: 'Nothing to show', content: h('p', {class: 'bad'}, error.message)});
    }
  }
  // A page that is costly to make is asked for less often.
  const pause = Math.min(Math.max(1000, 10 * (performance.now() - began)), 15000);
  if (!document.hidden) timer = setTimeout(show, pause);
}

function showAnew() {
  visitor = null;
  return show();
}

// A page's own requests may take long for good reasons, so this asks apart from them whether the negotiator is
// there. It also finds that the session has ended, or that another tab has begun a new one.
async function watch() {
  await reportSignOuts();
  if (!document.hidden) {
    const answer = await whoIsSignedIn().catch(error => ({status: error.status}));
    if (answer.status === 0) setLive(false);
    else if (answer.user !== visitor?.user) showAnew();
    else if (!live) show();
  }
  setTimeout(watch, 2000);
}

async function arrive() {
  notify('');
  main.ariaBusy = 'true';
  const link = location.hash.match(/^#sign-in=(.*)/)?.[1];
  if (link !== undefined) {
    history.replaceState(null, '', '#/pool');
    await signIn(link).catch(error => notify(error.message, 'bad'));
    visitor = null;
  }
  await show();
}

addEventListener('hashchange', arrive);
addEventListener('refresh', ({detail: shown}) => show().then(shown));
addEventListener('redraw', () => redraw());
document.addEventListener('visibilitychange', () => document.hidden || show());
arrive();
setTimeout(watch, 2000);
