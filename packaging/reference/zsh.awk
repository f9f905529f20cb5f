# Prints the completion for zsh.

function quoted(text) { return "'" replace(text, "'", "'\\''") "'" }

function action(n) {
    if (kind[n] == "choice") return "(" choices[n] ")"
    if (kind[n] == "folder") return "_files -/"
    return kind[n] == "file" ? "_files" : " "
}

function print_option(n, word, joined,    text, takes_value) {
    takes_value = kind[n] != "switch"
    text = (help[n] ~ /repeats$/ ? "*" : "") word (takes_value ? joined : "")
    text = text "[" replace(replace(help[n], "]", "\\]"), ":", "\\:") "]"
    if (takes_value) text = text ":" replace(argument[n], ":", "\\:") ":" action(n)
    print "            " quoted(text) " \\"
}

END {
    print "#compdef heapprof\n"
    print "if (( CURRENT == 2 )) || [[ $words[2] == help ]]; then"
    print "    local -a subcommands=("
    for (c = 1; c <= commands; c++)
        print "        " quoted(command[c] ":" summary[command[c]])
    print "    )\n    _describe command subcommands\n    return\nfi\n"
    print "shift words\n(( CURRENT-- ))\ncase $words[1] in"
    for (c = 1; c <= commands; c++) {
        wraps = command[c] in wraps_program
        print "    " command[c] ")\n        _arguments -S" (wraps ? " -A '-*'" : "") " \\"
        for (o = 1; o <= options[command[c]]; o++) {
            n = command[c] SUBSEP o
            print_option(n, name[n], "=")
            if (letter[n] != "") print_option(n, letter[n], "+")
        }
        print "            " (wraps ? "'(-)1:program:_command_names -e' '*::argument:_normal'" : "'*:input:_files'") " ;;"
    }
    print "esac"
}
