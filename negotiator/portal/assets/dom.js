// Pages describe themselves as trees, and render() changes only what differs, so that a live update disturbs neither
// the focus nor what is being typed. Strings only ever become text nodes and attribute values, never markup.

// No JSON has it, so an object in a user's data never passes for an element.
const isElement = Symbol();

// `props` are attributes, but for `on…` handlers, `style`, and `key`, which ties an element to its row of data.
export function h(tag, props, ...children) {
  return {[isElement]: true, tag, props: props ?? {}, children: flatten(children)};
}

function flatten(children) {
  return children.flat(Infinity).filter(child => child !== null && child !== undefined && child !== false)
      .map(child => typeof child === 'object' && !child[isElement] ? JSON.stringify(child) : child);
}

const shown = new WeakMap();

function setProp(element, name, value) {
  if (name.startsWith('on')) element[name] = value ?? null;
  else if (name === 'style') element.style.cssText = value ?? '';
  else if (name === 'checked' || name === 'selected') element[name] = Boolean(value);
  else if (name === 'value') element.value = value ?? '';
  else if (value === undefined || value === null || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? '' : value);
}

function update(node, tree) {
  if (typeof tree !== 'object') {
    if (node.data !== String(tree)) node.data = tree;
    return;
  }
  const before = shown.get(node) ?? {};
  for (const name of Object.keys({...before, ...tree.props})) {
    if (name !== 'key' && before[name] !== tree.props[name]) setProp(node, name, tree.props[name]);
  }
  shown.set(node, tree.props);
  render(node, tree.children);
}

function create(tag, parent) {
  if (!tag) return document.createTextNode('');
  return tag === 'svg' || parent instanceof SVGElement ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
}

export function render(parent, ...children) {
  const trees = flatten(children);
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const kind = `${node.localName} ${shown.get(node)?.key}`;
    spare.get(kind)?.push(node) ?? spare.set(kind, [node]);
  }
  const nodes = trees.map(tree => spare.get(`${tree.tag} ${tree.props?.key}`)?.pop() ?? create(tree.tag, parent));
  for (const unused of spare.values()) unused.forEach(node => node.remove());

  let next = parent.firstChild;
  nodes.forEach((node, index) => {
    update(node, trees[index]);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  });
}
