/* Linked into a self-contained library ahead of the archives, so that 250 KB of them stay out. Should a name
 * here change, the library only grows. */

#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming) */

/* PCRE2's JIT. It calls these only for a pattern that was compiled to machine code, and none is. */
__attribute__((weak)) void pcre2_jit_match_8(void) {
  abort();
}
__attribute__((weak)) void _pcre2_jit_check_exec_8(void) {
  abort();
}
__attribute__((weak)) void _pcre2_jit_free_8(void) {
  abort();
}
__attribute__((weak)) void _pcre2_jit_get_size_8(void) {
  abort();
}

/* __gnu_cxx::__verbose_terminate_handler, which brings a demangler. */
__attribute__((weak)) void _ZN9__gnu_cxx27__verbose_terminate_handlerEv(void) {
  abort();
}

/* NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming) */
