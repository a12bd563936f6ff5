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
#include "portable.h"

int redlet_try(lua_State *L, void (*body)(lua_State *, void *), void *data);
void redlet_throw(void);
void redlet_poll(lua_State *L);
void redlet_count_branch(lua_State *L, const char *chunk, unsigned int unread, int from, int to);
void redlet_write_number(char *out, double number);
double redlet_read_number(const char *text, char **end);
unsigned int redlet_hash(const char *text, size_t length);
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
    L->savedpc = pc;                       \
    redlet_poll(L);                        \
    L->savedpc = saved;                    \
  }

#include "ldebug.h"
#include "ldo.h"
#include "lparser.h"
#include "lstate.h"
#include "lundump.h"

#ifdef __GNUC__
#define COLD __attribute__((cold, noinline))
#define HOT inline __attribute__((always_inline))
#else
#define COLD
#define HOT
#endif

/* The compiler has no profile of this file, and would leave these as calls. */
static HOT TValue *index2adr(lua_State *L, int index);
static HOT Node *mainposition(const Table *table, const TValue *key);
static HOT const TValue *luaH_getstr(Table *table, TString *key);
static HOT const TValue *luaH_getnum(Table *table, int key);
static HOT void *luaM_realloc_(lua_State *L, void *block, size_t old_size, size_t size);
static HOT TString *luaS_newlstr(lua_State *L, const char *text, size_t length);
static HOT int luaD_poscall(lua_State *L, StkId results);

/* The collector leaves this bit of an object's marks alone. */
#define FROZEN 0x80

static Table *writable(lua_State *L, Table *table) {
  if (table->marked & FROZEN) luaG_runerror(L, "Attempt to modify a readonly table");
  return table;
}

/* Lua's own hash, but of every byte. Redis's is too, so `pairs` gives its order. */
static COLD unsigned int first_key_hash(TString *string) {
  const unsigned char *start = (const unsigned char *)getstr(string), *at = start + string->tsv.len;
  unsigned int hash = (unsigned int)string->tsv.len;
  while (at > start) hash ^= (hash << 5) + (hash >> 2) + *--at;
  return string->tsv.key_hash = hash;
}

#define key_hash(string) ((string)->tsv.key_hash ? (string)->tsv.key_hash : first_key_hash(string))

/* Most strings are too short to be worth a call of memcmp. */
static HOT int differ(const char *one, const char *other, size_t length) {
#define ENDS_DIFFER(size) (memcmp(one, other, size) || memcmp(one + length - size, other + length - size, size))
  if (length > 16) return memcmp(one, other, length);
  if (length >= 8) return ENDS_DIFFER(8);
  if (length >= 4) return ENDS_DIFFER(4);
  return length >= 2 ? ENDS_DIFFER(2) : length == 1 && *one != *other;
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
#define memcmp(one, other, length) differ(one, other, length)
#include "lstring.c"
#undef memcmp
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

static int is_choice(Instruction instruction) {
  return GET_OPCODE(instruction) == OP_FORLOOP || testTMode(GET_OPCODE(instruction));
}

/* Called before each instruction while lines are traced. Both pointers are one past their instruction. */
static void trace_branch(lua_State *L, const Instruction *last, const Instruction *next) {
  const Proto *f = ci_func(L->ci)->l.p;
  if (last > f->code && is_choice(last[-1]))
    redlet_count_branch(L, getstr(f->source), f->unread, pcRel(last, f), pcRel(next, f));
}

/* These return whether they found a value, with which no metamethod has a say. */
static HOT int copy_present(const TValue *found, TValue *to) {
  if (ttisnil(found)) return 0;
  /* Field by field, as it was written: to read both at once would stall the processor. */
  to->value = found->value;
  to->tt = found->tt;
  return 1;
}

static HOT int get_field(Table *table, const TValue *key, TValue *to) {
  return copy_present(luaH_getstr(table, rawtsvalue(key)), to);
}

static HOT int get_present(const TValue *from, const TValue *key, TValue *to) {
  Table *table;
  int index;
  if (!ttistable(from)) return 0;
  table = hvalue(from);
  if (ttisstring(key)) return get_field(table, key, to);
  if (!ttisnumber(key) || !(nvalue(key) >= 1 && nvalue(key) <= table->sizearray)) return 0;
  index = (int)nvalue(key);
  return index == nvalue(key) && copy_present(&table->array[index - 1], to);
}

#include "jumps.h"
#include "lvm.c"
#undef continue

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

/* C lets a compiler evaluate arguments in any order, which shows in the error for two bad ones. */
static double of_two(lua_State *L, double (*function)(double, double)) {
  double second = luaL_checknumber(L, 2), first = luaL_checknumber(L, 1), result = function(first, second);
  return function == power ? result : signed_nan(result, first, second);
}

static double scaled(lua_State *L) {
  int exponent = luaL_checkint(L, 2);
  return ldexp(luaL_checknumber(L, 1), exponent);
}

#define atan2(x, y) of_two(L, atan2)
#define fmod(x, y) of_two(L, fmod)
#define pow(x, y) of_two(L, power)
#define ldexp(x, y) scaled(L)
#define acos(x) with_nan_of_sign(acos, x, 1)
#define asin(x) with_nan_of_sign(asin, x, 1)
#define log(x) with_nan_of_sign(log, x, 1)
#define log10(x) with_nan_of_sign(log10, x, 1)
#define cos(x) with_nan_of_sign(cos, x, -1)
#define sin(x) with_nan_of_sign(sin, x, -1)
#define sqrt(x) with_nan_of_sign(sqrt, x, -1)
#define tan(x) with_nan_of_sign(tan, x, -1)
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

/* Pushes the first key and value from `position` on, in the order of `pairs`, which would look up the last key
 * each time. Returns the position after them, or 0 at the end. */
int redlet_next(lua_State *L, int index, int position) {
  const Table *table = table_at(L, index);
  for (; position < table->sizearray; position++) {
    if (ttisnil(&table->array[position])) continue;
    setnvalue(L->top, position + 1);
    setobj2s(L, L->top + 1, &table->array[position]);
    return L->top += 2, position + 1;
  }
  for (; position - table->sizearray < sizenode(table); position++) {
    Node *node = gnode(table, position - table->sizearray);
    if (ttisnil(gval(node))) continue;
    setobj2s(L, L->top, key2tval(node));
    setobj2s(L, L->top + 1, gval(node));
    return L->top += 2, position + 1;
  }
  return 0;
}

/* These two pop into the table below, which has been filled only by the same function, with `count` keys. It
 * doubles when it is full, as it would by itself after counting them. */
int redlet_add_field(lua_State *L, int count) {
  Table *table = hvalue(L->top - 3);
  TValue *place = (TValue *)luaH_getstr(table, rawtsvalue(L->top - 2));
  if (place == luaO_nilobject) {
    if ((count & (count - 1)) == 0) resize(L, table, 0, count ? 2 * count : 1);
    place = newkey(L, table, L->top - 2);
    table->flags = 0;
    count++;
  }
  setobj2t(L, place, L->top - 1);
  luaC_barriert(L, table, place);
  L->top -= 2;
  return count;
}

void redlet_add_item(lua_State *L, int count) {
  Table *table = hvalue(L->top - 2);
  if (count >= MAXASIZE) luaG_runerror(L, "table overflow");
  if (count == table->sizearray) setarrayvector(L, table, count ? 2 * count : 1);
  setobj2t(L, &table->array[count], L->top - 1);
  luaC_barriert(L, table, L->top - 1);
  L->top--;
}

/* Puts a string in the array of the table on top, which has room for it. */
void redlet_set_string(lua_State *L, int at, const char *bytes, size_t length) {
  TValue *place;
  TString *string;
  luaC_checkGC(L);
  string = luaS_newlstr(L, bytes, length);
  api_check(L, at < hvalue(L->top - 1)->sizearray);
  place = &hvalue(L->top - 1)->array[at];
  setsvalue(L, place, string);
  luaC_barriert(L, hvalue(L->top - 1), place);
}

double redlet_cpu_seconds(void) {
  return (double)clock() / CLOCKS_PER_SEC;
}

/* Raises an error for which no handler of the script's is called. */
void redlet_halt(lua_State *L) {
  luaD_throw(L, LUA_ERRMEM);
}

/* Whether the test at `at` is of a value that is never false, as the `or` in `found and 1 or 0` is. */
static int is_foregone(const Proto *f, int at) {
  Instruction test = f->code[at], before;
  int tested = GET_OPCODE(test) == OP_TESTSET ? GETARG_B(test) : GETARG_A(test);
  if (at == 0 || (GET_OPCODE(test) != OP_TEST && GET_OPCODE(test) != OP_TESTSET)) return 0;
  before = f->code[at - 1];
  if (GETARG_A(before) != tested || luaF_getlocalname(f, tested + 1, at) != NULL) return 0;
  switch (GET_OPCODE(before)) {
    case OP_LOADK: case OP_LOADBOOL: case OP_NEWTABLE: case OP_SETLIST: case OP_SETTABLE: case OP_CONCAT:
    case OP_ADD: case OP_SUB: case OP_MUL: case OP_DIV: case OP_MOD: case OP_POW: case OP_UNM: case OP_LEN:
      return 1;
    default:
      return 0;
  }
}

/* Step in debug.rs. */
typedef struct {
  unsigned int unread;
  int at, line;
  /* Where it can lead, and the lines there, with 0 for the function's end. Equal unless it is a choice. */
  int to[2], to_lines[2];
} Step;

static void visit_steps(const Proto *f, void (*visit)(void *, const Step *), void *data) {
  /* The last instruction is the return that the compiler adds. */
  int end = f->sizecode - 1, at, way;
  for (at = 0; at < end; at++) {
    Instruction instruction = f->code[at];
    Step step = {f->unread, at, f->lineinfo[at]};
    if (is_choice(instruction) && !is_foregone(f, at)) {
      /* A test's distance is in the jump that follows it. */
      int jump = GET_OPCODE(instruction) == OP_FORLOOP ? at : at + 1;
      step.to[0] = jump + 1;
      step.to[1] = jump + 1 + GETARG_sBx(f->code[jump]);
      for (way = 0; way < 2; way++) step.to_lines[way] = step.to[way] == end ? 0 : f->lineinfo[step.to[way]];
    }
    visit(data, &step);
    /* In a very long table, the next word is a count. */
    if (GET_OPCODE(instruction) == OP_SETLIST && GETARG_C(instruction) == 0) at++;
  }
  for (at = 0; at < f->sizep; at++) visit_steps(f->p[at], visit, data);
}

/* Visits each instruction in the Lua function on top of the stack, and in those inside it. */
void redlet_steps(lua_State *L, void (*visit)(void *, const Step *), void *data) {
  visit_steps(clvalue(L->top - 1)->l.p, visit, data);
}
