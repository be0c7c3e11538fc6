/* C that makes compilers use their less common directives and relocations. */

__thread int shared_thread = 1;
static __thread int own_thread;
int table[100];
float scale = 1.5f;
static const char *const names[] = {"one", "t\"wo\n"};

__attribute__((weak)) int next(void) { return shared_thread + own_thread++; }
extern int optional(void) __attribute__((weak));
int twin(void) __attribute__((alias("next")));

static inline int sum(int count) {
    int total = 0;
    for (int i = 0; i < count; i++) total += table[i] * next();
    return total;
}

int choose(int which, float weight) {
    switch (which) {
    case 0: return table[1];
    case 1: return names[table[0] & 1][0];
    case 2: return (int)(weight * scale + 3.3f);
    case 3: return next();
    case 4: return optional ? optional() : 0;
    case 5: __asm__ volatile("1: csrr %0, mcycle\n beqz %0, 1b" : "=r"(which)); return which;
    default: return sum(which) + choose(which - 7, weight) * 2;
    }
}

__attribute__((interrupt)) void on_timer(void) { table[0]++; }
__attribute__((constructor)) void prepare(void) { table[2] = 1; }
