// What user.c and virt.c each provide.
#ifndef SYSTEM_H
#define SYSTEM_H

void system_start(void);
void system_put(char character);
_Noreturn void _exit(int status);

#endif
