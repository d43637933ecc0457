"""A UCI program that misbehaves on request: fake_engine.py LOG BEHAVIOUR [ANSWER]."""

import os
import subprocess
import sys
import time

log_path, behaviour, *answer = sys.argv[1:]


def log(line):
    with open(log_path, "a") as file:  # noqa: PTH123 (pathlib is slow to import)
        print(line, file=file)


def say(line):
    sys.stdout.buffer.write(line.encode("latin-1") + b"\r\n")
    sys.stdout.flush()


def legal_letter(position):
    *counts, turn = position.split("-")
    row, letters = (counts[:6], "ABCDEF") if turn == "S" else (counts[6:12], "abcdef")
    reach = {pit: pit + int(seeds) for pit, seeds in enumerate(row) if seeds != "0"}
    return letters[max(reach, key=reach.get)]


log(f"pid {os.getpid()}")
unready = 2
if behaviour.endswith("with-child"):
    log(f"pid {subprocess.Popen([sys.executable, '-S', '-c', 'import time; time.sleep(60)']).pid}")
for line in map(str.strip, sys.stdin):
    log(line)
    if behaviour == "mute":
        time.sleep(60)
    elif line == "uci":
        say("A banner, with a byte that is not UTF-8: \xff\nid name fake\nuciok")
    elif line == "isready":
        if behaviour == "compiles" and (unready := unready - 1) >= 0:
            say("info string the agent is not ready: a stand-in plays until it is")
        say("readyok")
    elif line.startswith("position fen"):
        position = line.split()[2]
    elif line == "quit" and behaviour != "stays":
        break
    elif line.startswith("go"):
        if behaviour.startswith("hangs"):
            time.sleep(60)
        if behaviour.startswith("dies"):
            sys.exit("out of \x1b[31mmemory")
        while behaviour == "floods":
            say("info " + "x" * 1000)
        if behaviour == "chatters":
            print("noise\n" * 50_000, file=sys.stderr)
        if behaviour.startswith("info"):
            say(behaviour)
        move = answer[0] if answer else f"{legal_letter(position)} ponder a"
        say(f"info time 1\nbestmove {move}")
        if behaviour == "repeats":
            say("bestmove z")
