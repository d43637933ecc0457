// The keyboard: shortcuts anywhere outside a list or a dialog, and arrows along the near row.

export function listenForKeys(board, shortcuts) {
  document.addEventListener("keydown", (event) => {
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (modified || event.target.closest("select, dialog")) return;
    const pits = board.near.map((pit) => pit.node);
    const to = destination(event, pits);
    const shortcut = shortcuts[event.key.toLowerCase()];
    if (to !== undefined) pits.at(to % pits.length).focus();
    else if (/^[1-6]$/.test(event.key) && !event.repeat) pits[event.key - 1]?.click();
    else if (shortcut) shortcut();
    else return;
    event.preventDefault();
  });
}

/** The pit to which a key takes the focus, if any. From off the board, an arrow enters at one end. */
function destination({ key, target }, pits) {
  const at = pits.indexOf(target);
  if (at >= 0) return { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[key];
  return target.matches("input") ? undefined : { ArrowLeft: -1, ArrowRight: 0 }[key];
}
