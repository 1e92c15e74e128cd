# awk -v column=N -f constants.awk constants.txt: prints mpi_constants.h for the ABI in that column.

BEGIN { print "/* A part of mpi.h, made from the table of constants. */" }

/^== / {
    split(substr($0, 4), heading, ": ")
    printf "\n/* %s */\n", heading[1]
    cast = heading[2] == "" ? "" : "(" heading[2] ")"
}

/^MPI/ && $column != "." {
    print "#define " $1 " " (cast != "" || $column ~ /^-/ ? "(" cast $column ")" : $column)
}
