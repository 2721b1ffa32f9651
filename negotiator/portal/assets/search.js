// What the filter of the queue or the history finds. The negotiator filters and counts, so the browser never holds
// more than a page.
import {redraw} from './actions.js';
import {get} from './api.js';
import {jobId, quoted} from './words.js';

export const pageSize = 50;
export const states = {
  queue: {idle: 'JobStatus == 1', running: 'JobStatus == 2', held: 'JobStatus == 5'},
  history: {
    done: 'JobStatus == 4 && ExitCode =?= 0',
    failed: 'JobStatus == 4 && ExitCode =!= 0',
    removed: 'JobStatus == 3',
  },
};
const routes = {queue: '/v1/jobs', history: '/v1/history'};

// The words, if they are the ids of jobs that exist. Otherwise digits are a name like any other.
async function idsIn(words) {
  if (!/^\d{1,9}(\.\d{1,6})?([\s,]+\d{1,9}(\.\d{1,6})?)*,?$/.test(words)) return undefined;
  const ids = words.split(/[\s,]+/).filter(Boolean);
  for (const route of Object.values(routes)) {
    const answer = await get(route, {ids, limit: 1, attributes: 'ProcId'}).catch(error => {
      if (error.status !== 400) throw error;
    });
    if (answer?.jobs.length) return ids;
  }
  return undefined;
}

function nameTest(words) {
  const pattern = quoted(words.replace(/^"(.+)"$/, '$1').replace(/[^\p{L}\p{N}\s]/gu, '\\$&'));
  return ['JobBatchName', 'Cmd', 'Arguments'].map(name => `regexp(${pattern}, ${name}, "i") =?= true`).join(' || ');
}

// One filter, for as long as it is on the screen.
class Search {
  // How many jobs match; null until they are counted.
  matches = null;
  #counting = false;
  #nextCount = 0;

  constructor(page, ids, {find, owner, state, constraint}) {
    const clauses = [states.queue[state] ?? states.history[state], find && !ids && nameTest(find), constraint];
    // A comment in the user's constraint ends with its line.
    this.selection = {ids, owner, constraint: clauses.filter(Boolean).map(clause => `(${clause}\n)`).join(' && ')};
    // Ids find their jobs also once those have ended, as short ones have right after their submit.
    this.sources = page === 'queue' && ids ? ['queue', 'history'] : [page];
    this.filters = Object.values(this.selection).some(Boolean);
  }

  // A cursor is the number of a source and that source's own cursor, such as "0:12.50".
  async page(cursor, attributes) {
    const found = new Map();
    let [source, after] = (cursor ?? '0:').split(':');
    // The negotiator cuts a long search into short answers.
    while (this.sources[source] && found.size < pageSize && this === current) {
      const answer = await get(routes[this.sources[source]], {...this.selection, attributes, limit: pageSize - found.size, after});
      for (const job of answer.jobs) found.set(jobId(job), job);
      [source, after] = answer.next === null ? [Number(source) + 1, ''] : [source, answer.next];
    }
    const next = this.sources[source] ? `${source}:${after}` : null;
    if (!cursor && !next) this.matches = found.size;
    else if (this.filters || this.sources[0] === 'queue') this.#count();
    return {jobs: [...found.values()], next};
  }

  countAgain() {
    this.#nextCount = 0;
  }

  // Beside the page's own updates, and for at most a tenth of the time.
  async #count() {
    const began = performance.now();
    if (this.#counting || began < this.#nextCount) return;
    this.#counting = true;
    try {
      let matches = 0;
      for (const source of this.sources) {
        for (let after; after !== null;) {
          if (this !== current) return;
          const answer = await get(routes[source], {...this.selection, count: true, after});
          matches += answer.count;
          after = answer.next;
        }
      }
      this.matches = matches;
      if (this === current) redraw();
    } catch {
      this.matches = null;
    } finally {
      this.#counting = false;
      this.#nextCount = began + 10 * (performance.now() - began);
    }
  }
}

let current = null;
let currentKey = null;

addEventListener('hashchange', () => {
  if (!/^#\/(queue|history)\b/.test(location.hash)) current = currentKey = null;
});

// Throws an ApiError of status 400 if the constraint is wrong.
export async function searchFor({page, query}) {
  const filter = {find: query.find?.trim(), owner: query.owner?.trim(), state: query.state, constraint: query.constraint};
  const key = JSON.stringify([page, filter]);
  if (key === currentKey && current) return current;
  [current, currentKey] = [null, key];
  // By itself, so that an error's place is one in the user's text, and no bracket there reaches into the rest.
  if (filter.constraint) await get(routes.queue, {constraint: filter.constraint, ids: '1.0', attributes: 'ProcId'});
  const search = new Search(page, await idsIn(filter.find ?? ''), filter);
  return key === currentKey ? current ??= search : search;
}
