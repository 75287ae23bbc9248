"use strict";
// Every element is made here. Strings become text nodes, so no data is ever read as HTML.

function populate(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return refill(node, children);
}

/** Children may be nested in arrays. Those that are null, undefined or false are left out. */
function refill(node, ...children) {
  const content = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) content.append(child);
  }
  node.replaceChildren(content);
  return node;
}

const h = (tag, attributes, ...children) => populate(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  populate(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** An error to show as it is: it names the cause, and may come with a command that mends it. */
class Notice extends Error {
  constructor(title, detail, command) {
    super(title);
    Object.assign(this, { detail, command });
  }
}
