# Prints the completion for fish.

function quoted(text) { return "'" replace(replace(text, "\\", "\\\\"), "'", "\\'") "'" }

function value_flags(n) {
    if (kind[n] == "choice") return " -x -a " quoted(choices[n])
    if (kind[n] == "folder") return " -x -a '(__fish_complete_directories)'"
    return kind[n] == "file" ? " -r -F" : kind[n] == "text" ? " -x" : ""
}

END {
    print "function __heapprof_is\n    set -l words (commandline -opc)\n    test \"$words[2]\" = \"$argv\"\nend\n"
    first = "complete -c heapprof -f -n '__heapprof_is || __heapprof_is help'"
    print first " -l version -d 'show the version'"
    for (c = 1; c <= commands; c++) {
        print first " -a " command[c] " -d " quoted(summary[command[c]])
        start = "complete -c heapprof -n '__heapprof_is " command[c] "'"
        if (command[c] in wraps_program) print start " -a '(__fish_complete_command)'"
        for (o = 1; o <= options[command[c]]; o++) {
            n = command[c] SUBSEP o
            short = letter[n] != "" ? " -s " substr(letter[n], 2) : ""
            print start short " -l " substr(name[n], 3) value_flags(n) " -d " quoted(help[n])
        }
    }
}
