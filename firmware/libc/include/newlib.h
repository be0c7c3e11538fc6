// Code for newlib includes this. It defines no version, since this library is not newlib.
#include <sys/features.h>
