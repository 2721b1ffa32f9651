// Requests to the negotiator. The session's secret lives in this origin's storage, where no other site or port
// can reach it.

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function call(method, target, body) {
  const headers = {Authorization: `Bearer ${localStorage.getItem('session')}`};
  const response = await fetch(target, {method, headers, body}).catch(() => {
    throw new ApiError('the negotiator does not answer; if it was restarted, run `gangway portal` again', 0);
  });
  const answer = await response.json();
  if (!response.ok) throw new ApiError(answer.error, response.status);
  return answer;
}

// Leaves out the parameters that are empty.
export function withQuery(path, parameters = {}) {
  const pairs = Object.entries(parameters).filter(([, value]) => value);
  const query = pairs.map(pair => pair.map(encodeURIComponent).join('=')).join('&');
  return query ? `${path}?${query}` : path;
}

export const get = (path, parameters) => call('GET', withQuery(path, parameters));
export const post = (path, body) => call('POST', path, JSON.stringify(body));

export async function signIn(link) {
  localStorage.setItem('session', (await call('POST', '/portal/session', link)).session);
}

export async function signOut() {
  await call('DELETE', '/portal/session');
  localStorage.removeItem('session');
}
