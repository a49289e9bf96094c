#!/bin/sh
# Stands in for an agent's terminal interface: shows a screen, and hands all that is typed to the test.
[ "$1" != --version ] || { echo 99.0.0 && exit; }
printf '%s\n' "$@" >"$HOME/terminal.args"
env >"$HOME/terminal.env"
cat "$HOME/terminal.screen"
exec cat >"$HOME/terminal.typed"
