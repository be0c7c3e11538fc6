// The "C" locale.
#include <ctype.h>

#include "../start/export.h"

static inline int within(int c, int first, int last) { return (unsigned)c - first <= (unsigned)(last - first); }
static inline int letter(int c) { return within(c | 0x20, 'a', 'z'); }
static inline int digit(int c) { return within(c, '0', '9'); }

EXPORT int isalnum(int c) { return letter(c) || digit(c); }
EXPORT int isalpha(int c) { return letter(c); }
EXPORT int isascii(int c) { return within(c, 0, 0x7f); }
EXPORT int isblank(int c) { return c == ' ' || c == '\t'; }
EXPORT int iscntrl(int c) { return within(c, 0, 0x1f) || c == 0x7f; }
EXPORT int isdigit(int c) { return digit(c); }
EXPORT int isgraph(int c) { return within(c, '!', '~'); }
EXPORT int islower(int c) { return within(c, 'a', 'z'); }
EXPORT int isprint(int c) { return within(c, ' ', '~'); }
EXPORT int ispunct(int c) { return within(c, '!', '~') && !letter(c) && !digit(c); }
EXPORT int isspace(int c) { return c == ' ' || within(c, '\t', '\r'); }
EXPORT int isupper(int c) { return within(c, 'A', 'Z'); }
EXPORT int isxdigit(int c) { return digit(c) || within(c | 0x20, 'a', 'f'); }
EXPORT int tolower(int c) { return within(c, 'A', 'Z') ? c | 0x20 : c; }
EXPORT int toupper(int c) { return within(c, 'a', 'z') ? c & ~0x20 : c; }
