/* Where C leaves a result to the platform, this gives the one of Redis on Linux and x86-64. */

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#define strtoul strtoull

#define TWO_TO_63 9223372036854775808.0

/* A NaN's sign shows when it is printed. An operand's is passed on, and a new one is negative. */
static double signed_nan(double result, double left, double right) {
  return result == result ? result : left != left ? left : right != right ? right : copysign(result, -1);
}

#if defined(__x86_64__) || defined(_M_X64)

#include <emmintrin.h>

static int to_int(double number) { return _mm_cvttsd_si32(_mm_set_sd(number)); }
static long long to_signed(double number) { return _mm_cvttsd_si64(_mm_set_sd(number)); }

#else

static int to_int(double number) { return number > INT_MIN - 1.0 && number < INT_MAX + 1.0 ? (int)number : INT_MIN; }
static long long to_signed(double number) { return fabs(number) < TWO_TO_63 ? (long long)number : LLONG_MIN; }

#undef luai_numadd
#undef luai_numsub
#undef luai_nummul
#undef luai_numdiv
#undef luai_nummod
#define luai_numadd(a, b) signed_nan((a) + (b), a, b)
#define luai_numsub(a, b) signed_nan((a) - (b), a, b)
#define luai_nummul(a, b) signed_nan((a) * (b), a, b)
#define luai_numdiv(a, b) signed_nan((a) / (b), a, b)
#define luai_nummod(a, b) signed_nan((a) - floor((a) / (b)) * (b), a, b)

#endif

static unsigned long long to_unsigned(double number) {
  return number >= TWO_TO_63 ? to_signed(number - TWO_TO_63) ^ (1ULL << 63) : (unsigned long long)to_signed(number);
}

#undef lua_number2int
#undef lua_number2integer
#define lua_number2int(whole, number) ((whole) = to_int(number))
#define lua_number2integer(whole, number) ((whole) = (lua_Integer)to_signed(number))

static double power(double base, double exponent) {
  double result = signed_nan(pow(base, exponent), base, exponent);
  return base != base && fabs(fmod(exponent, 2)) == 1 ? fabs(result) : result;
}

#undef luai_numpow
#define luai_numpow power

/* Some functions answer an argument outside their domain with a positive NaN. */
static double with_nan_of_sign(double (*function)(double), double argument, double sign) {
  double result = function(argument);
  return result == result ? result : argument != argument ? argument : copysign(result, sign);
}

/* Writes a number by a format of string.format. C libraries differ on the names of those that are not finite. */
static void format_float(char *out, const char *format, double number) {
  size_t flags = strspn(format + 1, "-+ #0");
  int width = atoi(format + 1 + flags), is_upper = strpbrk(format, "EG") != NULL;
  char name[5];
  if (isfinite(number)) {
    sprintf(out, format, number);
    if ((out = strchr(out, ',')) != NULL) *out = '.';
    return;
  }
  strcpy(name, signbit(number) ? "-" : strchr(format, '+') ? "+" : strchr(format, ' ') ? " " : "");
  strcat(name, number != number ? (is_upper ? "NAN" : "nan") : is_upper ? "INF" : "inf");
  sprintf(out, "%*s", strchr(format, '-') ? -width : width, name);
}

static void format_address(char *out, const void *address) {
  sprintf(out, address ? "0x%llx" : "(nil)", (unsigned long long)(size_t)address);
}
