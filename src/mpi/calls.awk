# awk -v abi=mpich|standard -v folder=DIR -f calls.awk calls.txt: writes what README.md lists, from the table of calls.

function fault(text) {
    print FILENAME ": " text > "/dev/stderr"
    exit failed = 1
}

function join(list, item, separator) {
    return list == "" ? item : list separator item
}

function has(words, word) {
    return index(" " words " ", " " word " ")
}

function public(name) {
    return name ~ /^X_/ ? "MPI" name : "MPI_" name
}

function inner(name) {
    sub(/^X_/, "", name)
    return "mpi_" tolower(name)
}

# One parameter. Adds to: declared (its public form), taken (what the chapter's function takes), passed (what the entry
# point gives it), locals, checks, and what it does after success and failure: results, failures.
function parameter(text, large,    mode, name, stars, array, type, object, kind, quoted, local, handle) {
    if (match(text, /^(optional|nullable|freed|given|raw) /)) {
        mode = substr(text, 1, RLENGTH - 1)
        text = substr(text, RLENGTH + 1)
    }
    if (!match(text, /\**[A-Za-z0-9_]+(\[.*)?$/)) {
        declared = join(declared, text, ", ")
        return
    }
    type = substr(text, 1, RSTART - 2)
    name = substr(text, RSTART)
    array = sub(/\[.*/, "", name)
    stars = gsub(/\*/, "", name)
    quoted = "\"" name "\""
    local = name "_"

    if (type in narrow) {
        number(type, large ? wide[type] : narrow[type], name, stars, array)
        return
    }
    # GCC would warn that MPI_STATUSES_IGNORE is too short for an array.
    declared = join(declared, array && type == "MPI_Status" ? type " *" name : text, ", ")
    if (stars && !array && mode != "optional" && type !~ /void|MPI_Status/)
        checks = checks "argument_pointer(" name " != NULL, " quoted ")\n"
    if (type ~ /MPI_Status$/) {
        if (!array)
            checks = checks "argument_status(" name ", " (mode == "given" || type ~ /const/) ", " quoted ")\n"
        add(text, name " == MPI_STATUS_IGNORE ? NULL : " name)
    } else if (!(type in objects) || array || mode == "raw") {
        add(text, name)
    } else {
        object = objects[type] "_t"
        kind = "KIND_" toupper(substr(type, 5))
        handle = "HANDLE_VALUE(" (stars ? "*" : "") name ")"
        if (stars && mode == "") {
            locals = locals "    " object " *" local " = NULL;\n"
            add(object " **" name, "&" local)
            results = results "        *" name " = HANDLE_OF(" type ", " kind ", " local ");\n"
            if (type == "MPI_Comm")
                failures = failures "    if (code != MPI_SUCCESS && " name ")\n        *" name " = MPI_COMM_NULL;\n"
            return
        }
        locals = locals "    void *" local " = NULL;\n"
        add(object " *" name, local)
        if (mode == "freed")
            results = results "        *" name " = HANDLE_OF(" type ", " kind ", NULL);\n"
        if (mode == "optional") {
            locals = locals "    " local " = object_find(" kind ", " handle ");\n"
        } else if ((type ~ /Comm|Win|File|Session/ || (type == "MPI_Errhandler" && mode == "nullable")) && !subject++) {
            # First of all, so that the other arguments' errors go to this one's handler.
            checks = "argument_subject(&call, " kind ", " handle ", " (mode == "nullable") ", " quoted ", &" local ")\n" checks
            if (stars)
                checks = "argument_pointer(" name " != NULL, " quoted ")\n" checks
        } else {
            checks = checks "argument_object(" kind ", " handle ", " (mode == "nullable") ", " quoted ", &" local ")\n"
        }
    }
}

function add(declaration, value) {
    taken = join(taken, declaration, ", ")
    passed = join(passed, value, ", ")
}

# A number that is wider in the large-count form. The chapter always sees an MPI_Count.
function number(type, actual, name, stars, array) {
    widens = 1
    declared = join(declared, array ? "const " actual " " name "[]" : actual (stars ? " *" : " ") name, ", ")
    if (array) {
        add("numbers_t " name, "(numbers_t){" name ", sizeof *" name "}")
    } else if (stars) {
        locals = locals "    MPI_Count " name "_ = " name " ? *" name " : 0;\n"
        checks = checks "argument_pointer(" name " != NULL, \"" name "\")\n"
        add("MPI_Count *" name, "&" name "_")
        results = results "        *" name " = " (actual == "int" ? "argument_narrow" : "") "(" name "_);\n"
    } else {
        if (type == "COUNT")
            checks = checks "argument_count(" name ", \"" name "\")\n"
        add("MPI_Count " name, name)
    }
}

# One entry point: `name`, in a form of the call `base`. Without a form, the call has only one.
function entry(name, base, list, flags, form, large,    parts, count, i, lines, twin, state) {
    declared = taken = passed = locals = checks = results = failures = subject = widens = ""
    count = split(list, parts, ", ")
    for (i = 1; i <= count; i++)
        if (form ~ /NONBLOCKING|PERSISTENT/ && parts[i] == "MPI_Status *status")
            add(parts[i], "NULL")
        else
            parameter(parts[i], large)
    if (has(flags, "large"))
        add("bool large", large ? "true" : "false")
    if (form) {
        state = taken SUBSEP passed
        if (form == "PERSISTENT" && has(flags, "collective"))
            parameter("nullable MPI_Info info")
        if (form != "BLOCKING")
            parameter("MPI_Request *request")
        split(state, parts, SUBSEP)
        taken = parts[1]
        passed = parts[2]
        add("form_t form", "(form_t){FORM_" form ", " (form == "BLOCKING" ? "NULL" : "&request_") "}")
    }
    if (declared == "")
        declared = "void"
    twin = public(name) (large ? "_c" : "")
    if (!has(flags, "private"))
        printf "%s %s(%s);\n%s P%s(%s);\n", result, twin, declared, result, twin, declared > prototypes
    if (!large)
        listed = join(listed, "`" twin "`" (widens ? "\\*" : ""), ", ")
    if (result != "int" || explicit)
        return

    fast = !large && has(flags, "fast=" name)
    if (fast)
        printf "int entry_%s(%s);\n", tolower(name), declared > functions
    printf "\n%s(%s)\n{\n", (fast ? "int entry_" tolower(name) : "EXPORTED int P" twin), declared > entries
    printf "    call_t call;\n\n    call_begin(&call, \"%s\");\n", twin > entries
    if (match(flags, /none=[A-Z]+/)) {
        printf "    return call_end(&call, MPI_SUCCESS), tool_check(false, MPI_T_ERR_INVALID_%s);\n}\n",
               substr(flags, RSTART + 5, RLENGTH - 5) > entries
    } else if (has(flags, "unsupported")) {
        # Only the communicator is looked at, for its error handler.
        if (match(declared, /MPI_Comm [a-z_]+/))
            printf "    call.subject = object_find(KIND_COMM, HANDLE_VALUE(%s));\n",
                   substr(declared, RSTART + 9, RLENGTH - 9) > entries
        print "    return call_end(&call, call_unsupported());\n}" > entries
    } else {
        if (!(base in known))
            printf "int %s(%s);\n", inner(base), (taken == "" ? "void" : taken) > functions
        known[base]
        printf "%s    int code = %s;\n", locals, (has(flags, "anytime") ? "MPI_SUCCESS" : "call_check_running()") > entries
        count = split(checks inner(base) "(" passed ")", lines, "\n")
        for (i = 1; i <= count; i++)
            printf "    if (code == MPI_SUCCESS)\n        code = %s;\n", lines[i] > entries
        if (results != "")
            printf "    if (code == MPI_SUCCESS) {\n%s    }\n", results > entries
        print failures "    return call_end(&call, code);\n}" > entries
    }
    if (!fast)
        print "PROFILED(" twin ")" > entries
}

function both_widths(name, base, list, flags, form) {
    entry(name, base, list, flags, form, 0)
    if (widens)
        entry(name, base, list, flags, form, 1)
}

# One row of the table.
function row(text,    name, base, list, flags, words, started, i) {
    if (text ~ /@/) {
        for (i = 1; i in kinds; i++) {
            name = text
            gsub(/MPI_@/, "MPI_" kinds[i], name)
            gsub(/@/, kinds[i] == "Datatype" ? "Type" : kinds[i], name)
            row(name)
        }
        return
    }
    result = "int"
    if (explicit = match(text, /^[A-Za-z_]+ [A-Za-z0-9_]+\(/)) {
        result = substr(text, 1, index(text, " ") - 1)
        text = substr(text, length(result) + 2)
    }
    match(text, /^[A-Za-z0-9_]+/)
    base = name = substr(text, 1, RLENGTH)
    flags = substr(text, RLENGTH + 1)
    if (match(flags, /^\(.*\)/)) {
        lists[name] = substr(flags, 2, RLENGTH - 2)
        flags = substr(flags, RLENGTH + 1)
    }
    split(flags, words, " ")
    if (words[1] == "as" || words[1] == "like") {
        if (!(words[2] in lists))
            fault(name " refers to " words[2] ", which does not come before it")
        if (!(name in lists))
            lists[name] = lists[words[2]]
        if (words[1] == "as")
            base = words[2]
    }
    if (!(name in lists))
        fault(name " has no parameters")
    list = lists[name]
    flags = flags " " chapter_flags
    if (has(flags, "mpich") && abi != "mpich")
        return

    if (match(flags, /nonblocking=[A-Za-z_]+/))
        started = substr(flags, RSTART + 12, RLENGTH - 12)
    else if (has(flags, "nonblocking") || has(flags, "collective"))
        started = "I" tolower(name)
    both_widths(name, base, list, flags, started ? "BLOCKING" : "")
    if (started)
        both_widths(started, base, list, flags, "NONBLOCKING")
    if (has(flags, "persistent") || has(flags, "collective"))
        both_widths(name "_init", base, list, flags, "PERSISTENT")
    if (has(flags, "unsupported"))
        missing = join(missing, listed, ", ")
    else
        offered = join(offered, listed, ", ")
    listed = ""
}

function end_row() {
    if (pending != "")
        row(pending)
    pending = ""
}

function end_chapter() {
    end_row()
    if (chapter != "")
        printf "\n## %s\n%s%s", chapter, (offered == "" ? "" : "\n" offered "\n"),
               (missing == "" ? "" : "\nNot supported: " missing "\n") > manual
    offered = missing = ""
}

BEGIN {
    split("Comm Datatype Errhandler File Group Info Message Op Request Session Win", kinds, " ")
    for (i in kinds)
        objects["MPI_" kinds[i]] = tolower(kinds[i])
    objects["MPI_Comm"] = "communicator"
    objects["MPI_Win"] = "window"
    narrow["COUNT"] = narrow["INT"] = narrow["DISP"] = "int"
    narrow["AINT"] = wide["DISP"] = "MPI_Aint"
    wide["COUNT"] = wide["INT"] = wide["AINT"] = "MPI_Count"

    prototypes = folder "/mpi_calls.h"
    functions = folder "/calls.h"
    entries = folder "/entries.c"
    manual = folder "/mpi-calls.md"
    notice = "/* Made from the table of calls. */"
    print notice > prototypes
    print notice "\n#ifndef MPI_CALLS_H\n#define MPI_CALLS_H\n\n#include \"mpi/base/call.h\"\n" > functions
    print notice "\n#include \"calls.h\"\n#include \"mpi/base/argument.h\"\n#include \"mpi/tool/facts.h\"" > entries
    print "# MPI's calls\n\nEach has its `PMPI_` twin, and those with a star a large-count form that ends in `_c`. One that is" > manual
    print "not supported raises `MPI_ERR_UNSUPPORTED_OPERATION`. [What is supported](mpi-support.md) has the limits of the others." > manual
}

/^#/ || /^$/ { next }

/^== / {
    end_chapter()
    split(substr($0, 4), heading, ": ")
    chapter = heading[1]
    chapter_flags = heading[2]
    next
}

/^ / {
    sub(/^ +/, "")
    pending = pending " " $0
    next
}

{
    end_row()
    pending = $0
}

END {
    if (failed)
        exit 1
    end_chapter()
    print "\n#endif" > functions
}
