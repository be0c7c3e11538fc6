#include <stdint.h>
#include <stdio.h>

#define SHOW(value) printf("%d: %llx\n", __LINE__, (unsigned long long)(value))
#define APART __attribute__((noinline))
