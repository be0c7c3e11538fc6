// Writes random JSON documents and parses them by recursive descent.
#include "bench.h"

static char text[1 << 16], *end;
static const char *cursor;

static void write_string(void) {
    *end++ = '"';
    for (uint32_t length = random_below(12); length > 0; length--) {
        if (random_below(16) == 0) *end++ = '\\';
        *end++ = 'a' + random_below(26);
    }
    *end++ = '"';
}

static void write_value(int depth) {
    uint32_t kind = depth < 2 ? random_below(2) : depth > 4 ? 2 + random_below(3) : random_below(5);
    if (kind < 2) {
        *end++ = "{["[kind];
        for (uint32_t members = 2 + random_below(4); members > 0; members--) {
            if (kind == 0) {
                write_string();
                *end++ = ':';
            }
            write_value(depth + 1);
            *end++ = members > 1 ? ',' : "}]"[kind];
            if (random_below(3) == 0) *end++ = ' ';
        }
    } else if (kind == 2) {
        write_string();
    } else if (kind == 3) {
        for (uint32_t digits = 1 + random_below(7); digits > 0; digits--) *end++ = '0' + random_below(10);
    } else {
        end = (char *)memcpy(end, random_below(2) ? "true" : "null", 4) + 4;
    }
}

static char next_token(void) {
    while (*cursor == ' ') cursor++;
    return *cursor++;
}

static uint32_t parse_value(void) {
    uint32_t hash = next_token();
    switch (hash) {
    case '{':
        do {
            hash = mix(hash, parse_value());
            if (next_token() == ':') hash ^= parse_value();
        } while (next_token() == ',');
        return hash;
    case '[':
        do {
            hash = mix(hash, parse_value());
        } while (next_token() == ',');
        return hash;
    case '"':
        for (; *cursor != '"'; cursor++) hash = hash * 33 + (*cursor == '\\' ? *++cursor & 31 : *cursor);
        cursor++;
        return hash;
    case 't':
    case 'n': cursor += 3; return hash;
    default:
        for (hash -= '0'; *cursor >= '0' && *cursor <= '9'; cursor++) hash = hash * 10 + *cursor - '0';
        return hash;
    }
}

int main(void) {
    uint32_t checksum = 0;
    for (int document = 0; document < SIZE; document++) {
        end = text;
        write_value(0);
        *end = 0;
        for (int pass = 0; pass < 3; pass++) {
            cursor = text;
            checksum = mix(checksum, parse_value());
        }
    }
    report("json", checksum);
    return 0;
}
