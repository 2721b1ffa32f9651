// Requests to the negotiator. The session's secret lives in this origin's storage, where no other site or port
// can reach it.

// A status of 0 means that no negotiator has answered, so a change may or may not have been made.
export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// The server itself gives up on a request after 30 s.
async function exchange(method, target, body, seconds = 35) {
  const headers = {Authorization: `Bearer ${localStorage.getItem('session')}`};
  const silence = new ApiError('the negotiator does not answer', 0);
  const fail = () => Promise.reject(silence);
  const response = await fetch(target, {method, headers, body, signal: AbortSignal.timeout(1000 * seconds)}).catch(fail);
  const answer = await response.json().catch(fail);
  if (response.ok) return answer;
  throw ['negotiator_away', 'no_leader'].includes(answer.code) ? silence : new ApiError(answer.error, response.status);
}

async function call(...request) {
  if (!localStorage.getItem('session')) throw new ApiError('you are not signed in', 401);
  return exchange(...request);
}

// Leaves out the parameters that are empty.
export function withQuery(path, parameters = {}) {
  const pairs = Object.entries(parameters).filter(([, value]) => value);
  const query = pairs.map(pair => pair.map(encodeURIComponent).join('=')).join('&');
  return query ? `${path}?${query}` : path;
}

export const get = (path, parameters) => call('GET', withQuery(path, parameters));
export const post = (path, body) => call('POST', path, JSON.stringify(body));

// This costs the negotiator nothing, so one that takes long over it is as good as away.
export const whoIsSignedIn = () => call('GET', '/portal/session', undefined, 5);

// The server ends the session that this browser had before.
export async function signIn(link) {
  localStorage.setItem('session', (await exchange('POST', '/portal/session', link)).session);
}

// SHA-256, in hexadecimal.
export async function digestOf(text) {
  const bytes = new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text)));
  return [...bytes].map(byte => byte.toString(16).padStart(2, '0')).join('');
}

// The secret is gone at once, also while the negotiator is away. Its digest, which can end the session and do
// nothing else, is kept until reportSignOuts() has got through.
export async function signOut() {
  const secret = localStorage.getItem('session');
  localStorage.removeItem('session');
  sessionStorage.clear();
  if (secret) localStorage.setItem(`ended ${await digestOf(secret)}`, '');
}

export async function reportSignOuts() {
  for (const key of Object.keys(localStorage).filter(key => key.startsWith('ended '))) {
    await exchange('POST', '/portal/sign-out', key.split(' ')[1], 5).then(() => localStorage.removeItem(key), () => {});
  }
}
