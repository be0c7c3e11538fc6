// Code for newlib includes this.
#include <sys/features.h>
