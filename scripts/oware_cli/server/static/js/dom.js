// Text reaches the page only through textContent, so nothing in a record can become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export const button = (label, onclick) => Object.assign(element("button", "", label), { type: "button", onclick });

/** Unlike `disabled`, this leaves the keyboard's focus where it is. */
export const setEnabled = (button, enabled) => button.setAttribute("aria-disabled", !enabled);

/** Run `change`. If that takes away the control that has the focus, `heir()` gets the focus. */
export function keepingFocus(change, heir = () => document.querySelector(".row.near .hole")) {
  const focused = document.activeElement;
  change();
  const gone = !focused.isConnected || focused.closest("[hidden]");
  if (gone || document.activeElement !== focused) (gone ? heir() : focused).focus({ preventScroll: true });
}

export function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most).join("")}…` : text;
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Resolves after `milliseconds`, or rejects as soon as `signal` is aborted. */
export function pause(milliseconds, signal) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const stop = () => reject(signal.reason);
    signal?.addEventListener("abort", stop, { once: true });
    setTimeout(() => {
      signal?.removeEventListener("abort", stop);
      resolve();
    }, milliseconds);
  });
}
