// For a build of functions that are only to be called from outside.
#include "../start/export.h"

EXPORT int main(void) { return 0; }
