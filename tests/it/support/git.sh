#!/bin/sh
# git, with a moment for the crash matrix before and after each command that moves work along.
case $1 in
reset | commit-tree | update-ref | merge | push | apply | switch)
    moment before "$1" </dev/null || exit
    "$STAGE/../real/git" "$@" || exit
    moment after "$1" </dev/null
    ;;
*) exec "$STAGE/../real/git" "$@" ;;
esac
