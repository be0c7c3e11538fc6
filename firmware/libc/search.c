// Searching strings.
#include <string.h>

#include "../start/export.h"

EXPORT char *strchr(const char *string, int wanted) {
    for (; *string != (char)wanted; string++) {
        if (!*string) return NULL;
    }
    return (char *)string;
}

EXPORT char *strrchr(const char *string, int wanted) {
    const char *last = NULL;
    do {
        if (*string == (char)wanted) last = string;
    } while (*string++);
    return (char *)last;
}

// The length of the start of `string` whose bytes are all in `set`, or all outside it.
static size_t span(const char *string, const char *set, unsigned are_members) {
    unsigned members[8];
    for (int i = 0; i < 8; i++) members[i] = 0;
    for (const unsigned char *next = (const unsigned char *)set; *next; next++) members[*next / 32] |= 1u << *next % 32;
    const unsigned char *end = (const unsigned char *)string;
    while (*end && (members[*end / 32] >> *end % 32 & 1) == are_members) end++;
    return (const char *)end - string;
}

EXPORT size_t strspn(const char *string, const char *set) {
    return span(string, set, 1);
}

EXPORT size_t strcspn(const char *string, const char *set) {
    return span(string, set, 0);
}

EXPORT char *strpbrk(const char *string, const char *set) {
    string += span(string, set, 0);
    return *string ? (char *)string : NULL;
}

EXPORT char *strstr(const char *string, const char *wanted) {
    for (;; string++) {
        size_t length = 0;
        while (wanted[length] && wanted[length] == string[length]) length++;
        if (!wanted[length]) return (char *)string;
        if (!string[length]) return NULL;
    }
}

EXPORT char *strtok_r(char *string, const char *separators, char **rest) {
    char *token = string ? string : *rest;
    if (!token) return NULL;
    token += span(token, separators, 1);
    char *end = token + span(token, separators, 0);
    *rest = *end ? end + 1 : NULL;
    *end = 0;
    return *token ? token : NULL;
}

EXPORT char *strtok(char *string, const char *separators) {
    static char *rest;
    return strtok_r(string, separators, &rest);
}
