// Building elements. A string is always text, so nothing that a user wrote can become markup.

const SVG = "http://www.w3.org/2000/svg";

// h("a.button.quiet", { href }, "Open"). The attributes may be left out.
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS(SVG, tag), selector, rest);
}

// Lists are flattened, and what a failed condition leaves (null, false, 0, "") is dropped.
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The policy forbids the style attribute, but not single properties.
    else if (name === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

// Redrawing replaces the element that has the focus. Its successor is the one with the same id.
export function keepingFocus(redraw) {
  const before = document.activeElement;
  redraw();
  if (before && !before.isConnected) {
    (document.getElementById(before.id) ?? document.querySelector("h1"))?.focus({ preventScroll: true });
  }
}
