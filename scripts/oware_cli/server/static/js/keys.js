// The keyboard: shortcuts anywhere outside a list or a dialog, and arrows along the near row.

export function listenForKeys(board, shortcuts) {
  document.addEventListener("keydown", (event) => {
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (modified || event.target.closest("select, dialog")) return;
    const pits = board.near.map((pit) => pit.node);
    const at = pits.indexOf(event.target);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: pits.length - 1 }[event.key];
    const shortcut = shortcuts[event.key.toLowerCase()];
    if (at >= 0 && to !== undefined) pits.at(to % pits.length).focus();
    else if (/^[1-6]$/.test(event.key) && !event.repeat) pits[event.key - 1]?.click();
    else if (shortcut) shortcut();
    else return;
    event.preventDefault();
  });
}
