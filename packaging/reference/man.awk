# Writes the man pages into FOLDER/man1 and FOLDER/man7. Needs -v for folder, version and date.

function escaped(text) {
    text = replace(replace(text, "\\", "\\e"), "-", "\\-")
    text = replace(replace(replace(text, "'", "\\(aq"), "^", "\\(ha"), "~", "\\(ti")
    return text ~ /^\./ ? "\\&" text : text
}

# Markdown as roff, with code in bold.
function roff(text,    count, pieces, i, done) {
    count = split(escaped(unlinked(text)), pieces, "`")
    for (i = 1; i <= count; i++)
        done = done (i % 2 ? pieces[i] : "\\fB" pieces[i] "\\fR")
    return done
}

function put(text) { print text > page }

function begin_page(title, number, purpose) {
    page = folder "/man" number "/" title "." number
    put(".TH " escaped(toupper(title)) " " number " " date " \"heapprof " version "\" \"heapprof manual\"")
    put(".nh\n.ad l")
    heading("NAME")
    put(escaped(title) " \\- " escaped(purpose))
}

function heading(title) {
    put(".SH " title)
    starts_section = 1
}

function paragraph() {
    if (!starts_section) put(".PP")
    starts_section = 0
}

function item(key, value) {
    put(".TP\n" roff(key) "\n" roff(value))
    starts_section = 0
}

# A command's section has no headings of its own: its usage, table and examples mark the parts.
function put_section(title, is_command,    i, text, in_code, in_paragraph) {
    for (i = 1; i <= lines[title]; i++) {
        text = line[title, i]
        if (text ~ /^```/) {
            in_code = !in_code
            if (is_command && in_code) heading(text == "```text" ? "SYNOPSIS" : "EXAMPLES")
            in_usage = text == "```text" || (in_usage && !in_code)
            if (!in_usage) put(in_code ? ".nf" : ".fi")
            if (is_command && in_usage && !in_code) heading("DESCRIPTION")
        } else if (in_code) {
            put(escaped(text) (in_usage && line[title, i + 1] != "```" ? "\n.br" : ""))
        } else if (is_row(text)) {
            item(key_of(text), value_of(text))
        } else if (is_command && text ~ /^\| option /) {
            heading("OPTIONS")
        } else if (is_command && text ~ /\(#selectors\)/) {
            heading("SELECTORS")
            put_section("Selectors")
        } else if (text == "") {
            in_paragraph = 0
        } else if (text !~ /^\|/) {
            if (!in_paragraph++) paragraph()
            put(roff(text))
        }
    }
}

function command_page(which) {
    begin_page("heapprof-" which, 1, summary[which])
    put_section("heapprof " which, 1)
    heading("SEE ALSO")
    put(".BR heapprof (1),\n.BR libheapprof (7)")
    close(page)
}

function main_page(    i) {
    begin_page("heapprof", 1, "sampling heap profiler")
    heading("SYNOPSIS")
    put(roff("`heapprof` COMMAND [OPTION...] [ARGUMENT...]\n.br\n`heapprof --help` | `--version`"))
    heading("DESCRIPTION")
    put(roff("heapprof shows which code holds memory, and what is growing. `heapprof run` starts a program " \
        "under the profiler, which leaves a recording. The other commands read recordings."))
    heading("COMMANDS")
    for (i = 1; i <= commands; i++)
        item("`heapprof-" command[i] "`(1)", summary[command[i]])
    heading("SELECTORS"); put_section("Selectors")
    heading("ARGUMENTS"); put_section("Arguments")
    heading("ENVIRONMENT"); put_section("Variables of the command")
    heading("EXIT STATUS"); put_section("Exit status")
    heading("SEE ALSO")
    put(".BR libheapprof (7)")
}

function library_page() {
    begin_page("libheapprof", 7, "record a program's heap for heapprof")
    heading("SYNOPSIS")
    put(roff("`LD_PRELOAD=libheapprof.so` PROGRAM [ARG...]"))
    heading("DESCRIPTION")
    put(roff("Preloaded into a dynamically linked program, the library samples its allocations and keeps " \
        "a recording that `heapprof`(1) reads, while the program runs or afterwards. " \
        "The header `heapprof.h` has optional calls that name moments and label allocations."))
    heading("ENVIRONMENT"); put_section("Variables of the library")
    heading("SEE ALSO")
    put(".BR heapprof (1),\n.BR heapprof\\-run (1),\n.BR ld.so (8)")
}

END {
    main_page()
    library_page()
    for (c = 1; c <= commands; c++)
        command_page(command[c])
}
