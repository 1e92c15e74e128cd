# CTest reads this before it starts the tests of a sanitized build. The caller's own options come last, and so win.
set(ENV{UBSAN_OPTIONS} "print_stacktrace=1 $ENV{UBSAN_OPTIONS}")
set(ENV{LSAN_OPTIONS} "suppressions='${CMAKE_CURRENT_LIST_DIR}/lsan.supp' print_suppressions=0 $ENV{LSAN_OPTIONS}")
set(ENV{TSAN_OPTIONS} "suppressions='${CMAKE_CURRENT_LIST_DIR}/tsan.supp' halt_on_error=1 $ENV{TSAN_OPTIONS}")
# UCX hooks madvise as it loads. An ending thread calls that after ThreadSanitizer has let go of it, and crashes. The
# library undoes the hooks, but a test that links only some of its objects may lack that code.
set(ENV{UCX_MEM_EVENTS} no)
