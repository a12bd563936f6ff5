/* How the interpreter gets from one instruction to the next. With the addresses of labels that takes half
 * as long as Lua's loop and switch, which remain for tracing and for compilers that have none. */

#ifdef __GNUC__

#define AT(name) [OP_##name] = &&OP_##name
#define EVERY_OPCODE \
  AT(MOVE), AT(LOADK), AT(LOADBOOL), AT(LOADNIL), AT(GETUPVAL), AT(GETGLOBAL), AT(GETTABLE), \
  AT(SETGLOBAL), AT(SETUPVAL), AT(SETTABLE), AT(NEWTABLE), AT(SELF), AT(ADD), AT(SUB), AT(MUL), AT(DIV), \
  AT(MOD), AT(POW), AT(UNM), AT(NOT), AT(LEN), AT(CONCAT), AT(JMP), AT(EQ), AT(LT), AT(LE), AT(TEST), \
  AT(TESTSET), AT(CALL), AT(TAILCALL), AT(RETURN), AT(FORLOOP), AT(FORPREP), AT(TFORLOOP), AT(SETLIST), \
  AT(CLOSE), AT(CLOSURE), AT(VARARG)

/* No script can turn tracing on or off, so it is enough to ask as a function is entered. */
#define BEGIN_JUMPS \
  static const void *const code[] = {EVERY_OPCODE}, *const traced[] = {[0 ... NUM_OPCODES - 1] = &&again}; \
  const void *const *next = L->hookmask ? traced : code;
#define SLOW_STEP if (0) again: pc--;
#define JUMP_BY(instruction) goto *code[GET_OPCODE(instruction)];
#define OPCODE
#define continue do { i = *pc++; ra = RA(i); goto *next[GET_OPCODE(i)]; } while (0)

#else

#define BEGIN_JUMPS
#define SLOW_STEP
#define JUMP_BY(instruction) switch (GET_OPCODE(instruction))
#define OPCODE case

#endif
