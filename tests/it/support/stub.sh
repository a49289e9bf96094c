#!/bin/sh
# Stands in for any agent or check: hands the call to the test, then runs the script that the test wrote.
# On an untrusted fork a reviewer does not get STAGE.
STAGE=${STAGE:-${0%/*}/../stage}
call=$STAGE/$$
printf '%s\0' "$@" >"$call.args"
env >"$call.env"
cat >"$call.prompt"
mkfifo "$call.go"
exec 3<>"$call.go"
echo "$$ ${0##*/}" >"$STAGE/calls"
read -r _ <&3
exec 3<&-
exec sh "$call.sh"
