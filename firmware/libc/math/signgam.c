#include "../../start/export.h"

// The sign of the gamma function, as the last call of lgamma found it.
EXPORT int signgam;
