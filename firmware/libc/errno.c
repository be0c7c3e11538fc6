#include <errno.h>
#include <string.h>

#include "../start/export.h"

EXPORT int errno;

EXPORT char *strerror(int number) {
    switch (number) {
    case 0: return "Success";
    case EIO: return "Input/output error";
    case ENOMEM: return "Cannot allocate memory";
    case EINVAL: return "Invalid argument";
    case EDOM: return "Numerical argument out of domain";
    case ERANGE: return "Numerical result out of range";
    case EILSEQ: return "Invalid multibyte character";
    case EOVERFLOW: return "Value too large for its type";
    default: return "Unknown error";
    }
}
