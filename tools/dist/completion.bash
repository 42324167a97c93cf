# shellcheck shell=bash
# Bash completion for saltgate. Commands and options are read from the program's own --help.

_saltgate_commands() { sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\).*/\1/p' <<<"$1"; }

_saltgate() {
    local cur prev words cword split word help choices
    _init_completion -s || return
    local command=("${words[0]}")
    __expand_tilde_by_ref 'command[0]'

    help=$("${command[@]}" --help 2>/dev/null)
    for word in "${words[@]:1:cword-1}"; do
        if _saltgate_commands "$help" | grep -qxFe "$word"; then
            command+=("$word")
            help=$("${command[@]}" --help 2>/dev/null)
        fi
    done

    if [[ $prev == -c || $prev == --config ]]; then
        _filedir
        return
    elif [[ $prev == --[a-z]* && $help =~ $prev=([^[:space:]]+) ]]; then
        # An option that takes a value: its choices, if the help spells them out as a|b|c.
        [[ ${BASH_REMATCH[1]} == *\|* ]] && choices=${BASH_REMATCH[1]//|/ }
    elif $split; then
        return
    elif [[ $cur == -* ]]; then
        choices="--config --help $(sed -n 's/^  \(-., \)\{0,1\}\(--[a-z0-9-]*\).*/\2/p' <<<"$help")"
    elif [[ $help == *"] FILE"* ]]; then
        _filedir
        return
    else
        choices=$(_saltgate_commands "$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$cur")
}

complete -F _saltgate saltgate
