// Notices, which float at the foot of the window so that they move nothing.
// They stack: one replaces only an earlier one on the same topic.

import { button, byId, element, keepingFocus } from "./dom.js";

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
  byId("alerts").scrollTop = byId("alerts").scrollHeight;
  return node;
}

export function withdraw(topic) {
  keepingFocus(() => shown.get(topic)?.node.remove());
  shown.delete(topic);
}

export function clearNotices() {
  for (const [topic, { lasting }] of shown) if (!lasting) withdraw(topic);
}
