// Notices above the board. They stack: one replaces only an earlier one on the same topic.

import { button, byId, element } from "./dom.js";

const shown = new Map();

/** `actions` maps a button's label to what it does. A `lasting` notice outlives the next move. */
export function notify(text, { topic = text, actions = {}, lasting = false } = {}) {
  withdraw(topic);
  const buttons = Object.entries({ ...actions, Dismiss: () => {} }).map(([label, action]) =>
    button(label, () => {
      withdraw(topic);
      action();
    }),
  );
  const node = element("p", "notice", element("span", "", text), ...buttons);
  shown.set(topic, { node, lasting });
  byId("notices").append(node);
  node.scrollIntoView({ block: "nearest" });
}

export function withdraw(topic) {
  shown.get(topic)?.node.remove();
  shown.delete(topic);
}

export function clearNotices() {
  for (const [topic, { lasting }] of shown) if (!lasting) withdraw(topic);
}
