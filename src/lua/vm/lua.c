/* Lua 5.1 as one compilation unit, fitted to run other people's scripts inside a Python process.
 * The included files come from the lua-src crate, through build.rs. The redlet_ functions that
 * are only declared here are in hooks.rs. */

#define luaall_c
#define LUA_CORE
/* So that string.format has 64 bits for %d on Windows too. */
#define LUA_USELONGLONG

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "lua.h"

int redlet_try(lua_State *L, void (*body)(lua_State *, void *), void *data);
void redlet_throw(void);
void redlet_poll(lua_State *L);
void redlet_write_number(char *out, double number);
double redlet_read_number(const char *text, char **end);
const char *redlet_find(const char *text, size_t length, const char *wanted, size_t wanted_length);

/* Errors unwind as Rust's panics do. A longjmp would skip the destructors of Rust's frames. */
#undef LUAI_THROW
#undef LUAI_TRY
#undef luai_jmpbuf
#define LUAI_THROW(L, jump) redlet_throw()
#define LUAI_TRY(L, jump, body) if (redlet_try(L, f, ud) && (jump)->status == 0) (jump)->status = LUA_ERRMEM
#define luai_jmpbuf int

/* Python's locale must not change what a script computes. */
#undef lua_number2str
#undef lua_str2number
#define lua_number2str redlet_write_number
#define lua_str2number redlet_read_number
#define strcoll strcmp

static int ascii_islower(int c) { return c >= 'a' && c <= 'z'; }
static int ascii_isupper(int c) { return c >= 'A' && c <= 'Z'; }
static int ascii_isalpha(int c) { return ascii_islower(c) || ascii_isupper(c); }
static int ascii_isalnum(int c) { return ascii_isalpha(c) || (c >= '0' && c <= '9'); }
static int ascii_iscntrl(int c) { return (c >= 0 && c < ' ') || c == 127; }
static int ascii_ispunct(int c) { return c > ' ' && c < 127 && !ascii_isalnum(c); }
static int ascii_isspace(int c) { return (c >= '\t' && c <= '\r') || c == ' '; }
static int ascii_tolower(int c) { return ascii_isupper(c) ? c - 'A' + 'a' : c; }
static int ascii_toupper(int c) { return ascii_islower(c) ? c - 'a' + 'A' : c; }

#undef isalnum
#undef isalpha
#undef iscntrl
#undef islower
#undef ispunct
#undef isspace
#undef isupper
#undef tolower
#undef toupper
#define isalnum ascii_isalnum
#define isalpha ascii_isalpha
#define iscntrl ascii_iscntrl
#define islower ascii_islower
#define ispunct ascii_ispunct
#define isspace ascii_isspace
#define isupper ascii_isupper
#define tolower ascii_tolower
#define toupper ascii_toupper

static void format_float(char *out, const char *format, double number) {
  sprintf(out, format, number);
  if ((out = strchr(out, ',')) != NULL) *out = '.';
}

/* Redis accepts "[[" inside a long string. */
#undef LUA_COMPAT_LSTR

/* Each nested string function keeps such a buffer on the stack, and they nest 200 deep. */
#undef LUAL_BUFFERSIZE
#define LUAL_BUFFERSIZE 2048

/* The start of Guard in guard.rs, which is the allocator's argument. */
typedef struct {
  intptr_t ticks;
  uintptr_t stack_floor;
} Guard;

/* Every jump, call and turn of a long library loop counts down to a poll. It is cheaper than
 * a count hook, and reaches where that does not. */
#define guard(L) ((Guard *)G(L)->ud)
#define tick(L) (--guard(L)->ticks < 0 ? redlet_poll(L) : (void)0)
#define luai_threadyield(L)                \
  if (--guard(L)->ticks < 0) {             \
    const Instruction *saved = L->savedpc; \
    L->savedpc = pc + 1;                   \
    redlet_poll(L);                        \
    L->savedpc = saved;                    \
  }

#include "ldebug.h"
#include "ldo.h"
#include "lparser.h"
#include "lstate.h"
#include "lundump.h"

/* The collector leaves this bit of an object's marks alone. */
#define FROZEN 0x80

static Table *writable(lua_State *L, Table *table) {
  if (table->marked & FROZEN) luaG_runerror(L, "Attempt to modify a readonly table");
  return table;
}

#include "lcode.c"
#include "ldebug.c"
#include "ldump.c"
#include "lfunc.c"
#include "lgc.c"
#include "llex.c"
#include "lmem.c"
#include "lobject.c"
#include "lopcodes.c"
#include "lparser.c"
#include "lstate.c"
#include "lstring.c"
#include "ltable.c"
#include "ltm.c"
#include "lundump.c"
#include "lzio.c"

/* Compiled chunks can corrupt memory. Read as source, they are a syntax error. */
#define luaU_undump luaY_parser
#include "ldo.c"

#define luaH_set(L, table, key) luaH_set(L, writable(L, table), key)
#define luaH_setnum(L, table, key) luaH_setnum(L, writable(L, table), key)
#include "lapi.c"
#include "lvm.c"

#include "lauxlib.c"

static Table *table_at(lua_State *L, int index) {
  return hvalue(index2adr(L, index));
}

static void check_pattern(lua_State *L) {
  char here;
  tick(L);
  if ((uintptr_t)&here < guard(L)->stack_floor) luaL_error(L, "pattern too complex");
}

#define lua_setmetatable(L, index) (writable(L, table_at(L, index)), lua_setmetatable(L, index))
#define lua_rawseti(L, index, key) (tick(L), lua_rawseti(L, index, key))
#define lua_lessthan(L, left, right) (tick(L), lua_lessthan(L, left, right))
#include "lbaselib.c"
#include "lmathlib.c"
#include "lstrlib.c"
#include "ltablib.c"

void redlet_freeze(lua_State *L, int index, int frozen) {
  Table *table = table_at(L, index);
  table->marked = frozen ? table->marked | FROZEN : table->marked & ~FROZEN;
}

/* Keeps the string that has these bytes from the collector, or lets it go. Returns whether it was kept. */
int redlet_pin(const char *bytes, int pinned) {
  lu_byte *marks = &((TString *)bytes - 1)->tsv.marked;
  int was_pinned = testbit(*marks, FIXEDBIT) != 0;
  *marks = pinned ? *marks | bitmask(FIXEDBIT) : *marks & ~bitmask(FIXEDBIT);
  return was_pinned;
}

/* Pushes a message after the position of the caller, however full the running function's frame is. */
void redlet_push_placed(lua_State *L, const char *message, size_t length) {
  luaD_checkstack(L, 2);
  if (L->ci->top < L->top + 2) L->ci->top = L->top + 2;
  luaL_where(L, 1);
  lua_pushlstring(L, message, length);
  lua_concat(L, 2);
}

/* The room in a table's array, or -1 if it has more to it than that. */
int redlet_plain_array_size(lua_State *L, int index) {
  const Table *table = table_at(L, index);
  return table->node == dummynode && table->metatable == NULL ? table->sizearray : -1;
}

/* Whether the running C function was called as a statement, so that its results are dropped. */
int redlet_results_unused(lua_State *L) {
  return L->ci->nresults == 0;
}

double redlet_cpu_seconds(void) {
  return (double)clock() / CLOCKS_PER_SEC;
}

/* Raises an error for which no handler of the script's is called. */
void redlet_halt(lua_State *L) {
  luaD_throw(L, LUA_ERRMEM);
}

static void visit_lines(const Proto *function, void (*visit)(void *, int), void *data) {
  int i;
  /* The last instruction is the return that the compiler adds. */
  for (i = 0; i < function->sizelineinfo - 1; i++) visit(data, function->lineinfo[i]);
  for (i = 0; i < function->sizep; i++) visit_lines(function->p[i], visit, data);
}

/* Visits the line of each instruction in the Lua function on top of the stack, and in those inside it. */
void redlet_lines(lua_State *L, void (*visit)(void *, int), void *data) {
  visit_lines(clvalue(L->top - 1)->l.p, visit, data);
}
