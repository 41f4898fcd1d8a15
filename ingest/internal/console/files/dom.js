// Builds elements, and brings the page in line with them. A string only ever becomes a text node.

const svgTags = new Set(["svg", "path"]);
const handlers = ["onclick", "onsubmit"];

const present = (value) => value !== undefined && value !== null && value !== false;
const nodes = (children) =>
  children.flat(Infinity).filter(present).map((child) => (child instanceof Node ? child : new Text(child)));

/** Makes an element. One with a `key` keeps its identity among its siblings from one patch to the next. */
export function h(tag, { key, ...attributes } = {}, ...children) {
  const element = svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.key = key;
  for (const [name, value] of Object.entries(attributes)) {
    if (handlers.includes(name)) element[name] = value;
    else if (present(value)) element.setAttribute(name, value);
  }
  element.append(...nodes(children));
  return element;
}

/** Changes only what differs, so that a refresh keeps the focus, a selection and what is being typed. */
export function patch(parent, ...children) {
  const wanted = nodes(children);
  const keys = new Set(wanted.map((node) => node.key));
  const kept = new Map();
  for (const node of [...parent.childNodes].filter((each) => each.key !== undefined)) {
    if (keys.has(node.key)) kept.set(node.key, node);
    else node.remove();
  }
  let current = parent.firstChild;
  for (const next of wanted) {
    const match = next.key === undefined ? current : kept.get(next.key);
    const fits = match && match.key === next.key && match.nodeName === next.nodeName;
    if (fits) update(match, next);
    if (fits && match === current) current = current.nextSibling;
    else parent.insertBefore(fits ? match : next, current);
  }
  while (current) {
    const surplus = current;
    current = current.nextSibling;
    surplus.remove();
  }
}

function update(node, next) {
  if (node instanceof Text) {
    if (node.data !== next.data) node.data = next.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    // Whether a <details> is open is the reader's choice.
    if (name !== "open" && !next.hasAttribute(name)) node.removeAttribute(name);
  }
  // Not next.attributes, which a form's field of that name hides.
  for (const name of next.getAttributeNames()) {
    const value = next.getAttribute(name);
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  for (const name of handlers) node[name] = next[name];
  patch(node, [...next.childNodes]);
}

/** Asks for the page to be drawn again. */
export const redraw = () => dispatchEvent(new Event("redraw"));
