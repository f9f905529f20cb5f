# Reads docs/reference.md for the other programs here, which write in their END rules.
# They are in awk, and do not run heapprof, so that a cross build can install too.
#
#   line[SECTION, 1..lines[SECTION]]      the text under each "## SECTION"
#   command[1..commands], summary[COMMAND], wraps_program[COMMAND]
#   letter, name, kind, argument, choices and help, each by [COMMAND, 1..options[COMMAND]]

function replace(text, from, to,    done, at) {
    while ((at = index(text, from)) > 0) {
        done = done substr(text, 1, at - 1) to
        text = substr(text, at + length(from))
    }
    return done text
}

function is_row(text) { return text ~ /^\| \[?`/ }
function key_of(row) { return substr(row, 3, index(row, " | ") - 3) }
function value_of(row) { return substr(row, index(row, " | ") + 3, length(row) - index(row, " | ") - 4) }

# Markdown without its links and escapes. Code keeps its backticks.
function unlinked(text,    link) {
    while (match(text, /\[[^]]*\]\([^)]*\)/)) {
        link = substr(text, RSTART + 1, RLENGTH - 1)
        text = substr(text, 1, RSTART - 1) substr(link, 1, index(link, "](") - 1) substr(text, RSTART + RLENGTH)
    }
    return replace(replace(replace(text, "\\|", "|"), "\\<", "<"), "\\*", "*")
}

function plain(text) { return replace(unlinked(text), "`", "") }

# The words of a help text that begins with a list, such as "run on a (the default), b or c; ...".
function listed_in(text,    count, items, i, words) {
    gsub(/ \([^)]*\)|;.*/, "", text)
    count = split(text, items, /,? or |, /)
    sub(/.* /, "", items[1])
    for (i = 1; i <= count && items[i] !~ / /; i++)
        words = words (i > 1 ? " " : "") items[i]
    return i > 2 ? words : ""
}

function add_option(to, row,    n, count, words, first) {
    n = to SUBSEP (++options[to])
    count = split(plain(key_of(row)), words, /,? /)
    first = words[1] ~ /^--/ ? 1 : 2
    letter[n] = first == 2 ? words[1] : ""
    name[n] = words[first]
    argument[n] = count > first ? words[count] : ""
    help[n] = plain(value_of(row))
    choices[n] = argument[n] == "WHEN" ? "start peak end" : ""
    if (argument[n] ~ /^(METRIC|HEAP|FORMAT|COLUMN)$/ || name[n] == "--allocator")
        choices[n] = listed_in(help[n])

    if (argument[n] == "") kind[n] = "switch"
    else if (choices[n] != "") kind[n] = "choice"
    else if (argument[n] ~ /^(FILE|PATH)/) kind[n] = "file"
    else kind[n] = argument[n] == "DIR" ? "folder" : "text"
}

/^## / {
    section = substr($0, 4)
    current = $2 == "heapprof" ? $3 : ""
    next
}

{ line[section, ++lines[section]] = $0 }

section == "Commands" && is_row($0) {
    command[++commands] = plain(key_of($0))
    summary[command[commands]] = plain(value_of($0))
}

current != "" && /^heapprof .*\[ARG\.\.\.\]$/ { wraps_program[current] = 1 }

current != "" && is_row($0) { add_option(current, $0) }

current != "" && /\(#selectors\)/ {
    for (i = 1; i <= lines["Selectors"]; i++)
        if (is_row(line["Selectors", i]))
            add_option(current, line["Selectors", i])
}
