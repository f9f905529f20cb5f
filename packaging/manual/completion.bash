# shellcheck shell=bash disable=SC2154 # the tables come from completions.c

# Usage: _heapprof_offer WORD COMPGEN_OPTION...
_heapprof_offer() { mapfile -t COMPREPLY < <(compgen "${@:2}" -- "$1"); }

_heapprof_offer_paths() {
    compopt -o filenames 2>/dev/null
    _heapprof_offer "$@"
}

_heapprof_offer_value() {
    local word=$1 value=$2
    case $value in
    choice*) _heapprof_offer "$word" -W "${value#choice }" ;;
    folder) _heapprof_offer_paths "$word" -d ;;
    file) _heapprof_offer_paths "$word" -f ;;
    esac
}

_heapprof() {
    local command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]} value='' program='' i
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _heapprof_offer "$word" -W "$_heapprof_commands help --help --version"
        return
    fi

    # bash splits words at = and :, as in --metric=live and --statsd host:8125.
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == [=:] ]]; then
            value=${value:-text}
        elif [[ $value ]]; then
            value=
        elif [[ ${COMP_WORDS[i]} == -* ]]; then
            value=${_heapprof_values["$command ${COMP_WORDS[i]}"]-}
        elif [[ " $_heapprof_wrappers " == *" $command "* ]]; then
            program=$i
            break
        fi
    done

    if [[ $program ]] && declare -F _command_offset >/dev/null; then
        _command_offset "$program"
    elif [[ $program ]]; then
        _heapprof_offer_paths "$word" -f
    elif [[ $value ]]; then
        _heapprof_offer_value "${word#=}" "$value"
    elif [[ $word == -* ]]; then
        _heapprof_offer "$word" -W "${_heapprof_options[$command]-}"
    elif [[ " $_heapprof_wrappers " == *" $command "* ]]; then
        _heapprof_offer_paths "$word" -c
    else
        _heapprof_offer_paths "$word" -f
    fi
}

complete -F _heapprof heapprof
