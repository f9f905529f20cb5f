# Prints the tables that completion.bash uses.

END {
    for (c = 1; c <= commands; c++) {
        names = names " " command[c]
        if (command[c] in wraps_program) wrappers = wrappers " " command[c]
    }
    print "_heapprof_commands='" substr(names, 2) "'"
    print "_heapprof_wrappers='" substr(wrappers, 2) "'"
    print "declare -gA _heapprof_options _heapprof_values"
    for (c = 1; c <= commands; c++) {
        names = ""
        for (o = 1; o <= options[command[c]]; o++) {
            n = command[c] SUBSEP o
            names = names " " name[n]
            if (kind[n] == "switch") continue
            value = "='" kind[n] (kind[n] == "choice" ? " " choices[n] : "") "'"
            print "_heapprof_values['" command[c] " " name[n] "']" value
            if (letter[n] != "") print "_heapprof_values['" command[c] " " letter[n] "']" value
        }
        print "_heapprof_options[" command[c] "]='" substr(names, 2) "'"
    }
}
