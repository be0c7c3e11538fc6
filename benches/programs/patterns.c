// Bytes and backtracking: regular expressions, with classes and repeats, tried on every line of a made-up log.
#include "bench.h"

static const char *after_atom(const char *pattern) {
    if (*pattern == '[') {
        while (*pattern != ']') pattern++;
    }
    return pattern + 1;
}

static int atom_takes(const char *atom, char character) {
    if (character == '\0') return 0;
    if (*atom != '[') return *atom == '.' || *atom == character;
    for (atom++; *atom != ']'; atom += 3) {
        if (atom[0] <= character && character <= atom[2]) return 1;
    }
    return 0;
}

static int matches_here(const char *pattern, const char *text) {
    for (;; text++) {
        if (*pattern == '\0') return 1;
        if (*pattern == '$') return *text == '\0';
        const char *next = after_atom(pattern);
        if (*next == '*' || *next == '+' || *next == '?') {
            int taken = 0;
            while ((*next != '?' || taken == 0) && atom_takes(pattern, text[taken])) taken++;
            for (; taken >= (*next == '+'); taken--) {
                if (matches_here(next + 1, text + taken)) return 1;
            }
            return 0;
        }
        if (!atom_takes(pattern, *text)) return 0;
        pattern = next;
    }
}

static void make_line(char *line) {
    static const char *const alphabets[] = {"etaoinsr", "abcdefgh", "01234567", "=:/@.-_,"};
    for (int words = 4 + random_below(8); words > 0; words--) {
        const char *alphabet = alphabets[random_below(COUNT(alphabets))];
        for (int letters = 1 + random_below(7); letters > 0; letters--) *line++ = alphabet[random_below(8)];
        if (random_below(2)) *line++ = ' ';
    }
    *line = '\0';
}

int main(void) {
    static const char *const patterns[] = {
        "[a-z]+@[a-z0-9]+", "[0-9]+:[0-9]+ ?[a-h]", "e.*t.*7$", "a[b-d]*e?f", " .+=.+,.*x",
    };
    uint32_t checksum = 0;
    char line[128];
    for (int round = 0; round < SIZE; round++) {
        make_line(line);
        for (unsigned i = 0; i < COUNT(patterns); i++) {
            const char *start = line;
            while (*start && !matches_here(patterns[i], start)) start++;
            checksum = mix(checksum, start - line);
        }
    }
    report("patterns", checksum);
    return 0;
}
