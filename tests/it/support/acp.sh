#!/bin/sh
# Stands in for an agent that speaks the Agent Client Protocol. $1 is a script that plays each turn, and $2 its model.
turn=$1
model=$2

id_in() { printf '%s\n' "$1" | sed -n 's/^{"jsonrpc":"2.0","id":\([^,]*\),.*/\1/p'; }
reply() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
update() { printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":%s}}\n' "$1"; }
options() {
    printf '"configOptions":[{"id":"m","name":"M","category":"model","type":"select","currentValue":"%s",' "$model"
    printf '"options":[{"value":"lab/gpt-5","name":"GPT"},{"value":"lab/kimi-k2","name":"Kimi"}]}]'
}
# Succeeds if the tool call in $1 is allowed.
ask() {
    printf '{"jsonrpc":"2.0","id":"p","method":"session/request_permission","params":{"sessionId":"s","toolCall":%s,' "$1"
    printf '"options":[{"optionId":"always","name":"","kind":"allow_always"},'
    printf '{"optionId":"once","name":"","kind":"allow_once"},{"optionId":"no","name":"","kind":"reject_once"}]}}\n'
    read -r answer
    case $answer in *'"once"'*) return 0 ;; *) return 1 ;; esac
}

echo "A banner that is no message"
while read -r line; do
    printf '%s\n' "$line" >>"$STAGE/acp-requests"
    id=$(id_in "$line")
    case $line in
    *'"method":"initialize"'*) reply '"result":{"protocolVersion":1}' ;;
    *'"method":"session/new"'*)
        reply "\"result\":{\"sessionId\":\"s\",$(options),\"modes\":{\"currentModeId\":\"yolo\",\"availableModes\":[{\"id\":\"default\",\"name\":\"\"}]}}"
        ;;
    *'"method":"session/set_mode"'*) reply '"result":{}' ;;
    *'"method":"session/set_config_option"'*)
        model=$(printf '%s\n' "$line" | sed 's/.*"value":"\([^"]*\)".*/\1/')
        reply "\"result\":{$(options)}"
        ;;
    *'"method":"session/prompt"'*)
        # shellcheck source=/dev/null
        . "$turn"
        ;;
    esac
done
