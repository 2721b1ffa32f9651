// Each user's fair-share standing.
import {get} from './api.js';
import {h} from './dom.js';
import {bar, faint, table} from './parts.js';
import {number, percent} from './words.js';

export const load = () => get('/v1/users');

const gauge = share => [percent(share), bar(share)];

export function view({users}) {
  const held = users.reduce((sum, user) => sum + user.WeightedResourcesUsed, 0) || 1;
  const columns = [
    ['User', user => [user.Name, user.AccountingGroup && h('small', null, user.AccountingGroup)]],
    ['Due', user => gauge(user.Share)],
    ['Holds', user => gauge(user.WeightedResourcesUsed / held)],
    ['Running', user => number(user.RunningJobs), 'number wide'],
    ['Waiting', user => number(user.IdleJobs), 'number wide'],
    ['Priority', user => user.Priority.toFixed(2), 'number'],
    ['Factor', user => user.PriorityFactor, 'number wide'],
    ['CPU hours', user => (user.WeightedAccumulatedUsage / 3600).toFixed(1), 'number wide'],
  ];
  const content = users.length === 0 ? faint('Nobody has used the pool yet.') : [
    table('Users', columns, users, user => `${user.AccountingGroup}.${user.Name}`),
    faint('Priority grows with recent use, and the lower it is, the larger the share that is due. ',
        '"Holds" is a share of all that is in use now.'),
  ];
  return {title: 'Fair share', content};
}
