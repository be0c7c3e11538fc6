#include <reent.h>
