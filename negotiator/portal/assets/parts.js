// The pieces that several pages are built from.
import {withQuery} from './api.js';
import {h} from './dom.js';
import {jobState} from './words.js';

export const jobLink = (id, label = id) => h('a', {href: `#/jobs/${id}`}, label);
export const nodeHref = name => `#/nodes/${encodeURIComponent(name)}`;
export const nodeLink = name => h('a', {href: nodeHref(name)}, name);
export const stateBadge = ad => h('span', {class: `badge ${jobState(ad)}`}, jobState(ad));
export const faint = (...words) => h('p', {class: 'faint'}, words);
export const section = (title, ...content) => h('section', {key: title}, h('h2', null, title), content);
export const findings = items => items.length > 0 && h('ul', {class: 'findings'}, items.map(item => h('li', null, item)));

// The same job or user has the same colour everywhere.
export function hue(name) {
  return `--hue: ${[...name].reduce((sum, letter) => (sum * 137 + letter.codePointAt(0) * 47) % 360, 200)}`;
}

export function bar(share) {
  return h('span', {class: 'bar', 'aria-hidden': 'true'}, h('span', {style: `width: ${100 * Math.min(share, 1)}%`}));
}

// `pairs` are [label, value]; those without a value are left out.
export function facts(pairs) {
  return h('dl', null, pairs.filter(([, value]) => value || value === 0)
      .map(([label, value]) => [h('dt', null, label), h('dd', null, value)]));
}

// `columns` are [heading, cell(row), class]. The class "wide" hides a column on a phone.
export function table(label, columns, rows, keyOf = () => undefined) {
  return h('div', {class: 'scroll', role: 'region', 'aria-label': label, tabindex: 0}, h('table', null,
      h('thead', null, h('tr', null, columns.map(([heading, , kind]) => h('th', {scope: 'col', class: kind}, heading)))),
      h('tbody', null, rows.map(row =>
        h('tr', {key: keyOf(row)}, columns.map(([, cell, kind]) => h('td', {class: kind}, cell(row))))))));
}

export function field(label, props, hint) {
  return h('label', null, label, h('input', {autocomplete: 'off', spellcheck: 'false', ...props}),
      hint && h('small', null, hint));
}

// A form whose fields go to `act` as an object.
export function form(props, act, ...content) {
  const onsubmit = event => {
    event.preventDefault();
    act(Object.fromEntries(new FormData(event.target)));
  };
  return h('form', {...props, onsubmit}, content);
}

export function go(path, parameters) {
  location.hash = withQuery(path, parameters);
}
