// Fills, indexes, queries and changes a database in memory, ROUNDS times, and hashes every answer.
#include <stdio.h>
#include <string.h>

#include "sqlite3.h"
#include "text.h"

static const char *const statements[] = {
    "CREATE TABLE parts(id INTEGER PRIMARY KEY, name TEXT, kind INT, weight REAL, serial INT)",
    "WITH RECURSIVE n(i, r) AS (VALUES(1, 7) UNION ALL SELECT i + 1, r * 48271 % 2147483647 FROM n WHERE i < 400)"
    " INSERT INTO parts SELECT i, printf('%x-%c', r % 5003, char(97 + r % 26)), r % 13, r % 997 / 8.0, -r << i % 32 FROM n",
    "CREATE INDEX by_name ON parts(name, kind DESC)",
    "SELECT kind, count(*), sum(weight), min(name), max(serial), avg(id) FROM parts GROUP BY kind ORDER BY 3",
    "SELECT a.id, b.id FROM parts a JOIN parts b ON a.weight = b.weight AND a.id < b.id ORDER BY a.name, b.id",
    "SELECT upper(name), serial >> 7 & 1023, round(weight / 3, 2) FROM parts WHERE name LIKE '%1_-%' ORDER BY 1, 2",
    "SELECT id, rank() OVER (PARTITION BY kind ORDER BY weight) FROM parts WHERE id % 5 = 0 ORDER BY id",
    "SELECT json_group_array(name), date(2460000 + max(id)) FROM parts WHERE kind IN (SELECT id FROM parts LIMIT 2)",
    "BEGIN; UPDATE parts SET name = replace(name, '-', hex(kind)) WHERE kind < 6; ROLLBACK",
    "UPDATE parts SET weight = weight * 1.5, name = name || substr(name, 2) WHERE id % 3 = 0",
    "DELETE FROM parts WHERE serial % 4 = -1",
    "SELECT total(weight), group_concat(name) FROM parts",
    "PRAGMA integrity_check",
    "DROP TABLE parts",
};

static uint64_t heap[(768 << 10) / sizeof(uint64_t)];
static uint32_t hash, rows;

// A database in memory opens no file, but there must be a file system.
static int no_randomness(sqlite3_vfs *vfs, int bytes, char *out) {
    (void)vfs;
    memset(out, 0, bytes);
    return bytes;
}

int sqlite3_os_init(void) {
    static sqlite3_vfs none = {.iVersion = 1, .mxPathname = 64, .zName = "none", .xRandomness = no_randomness};
    return sqlite3_vfs_register(&none, 1);
}

int sqlite3_os_end(void) { return SQLITE_OK; }

static int take_row(void *unused, int columns, char **values, char **names) {
    (void)unused;
    for (int i = 0; i < columns; i++) hash = values[i] ? hash_bytes(hash, values[i], strlen(values[i]) + 1) : hash + 1;
    rows++;
    return strcmp(names[0], "integrity_check") == 0 && strcmp(values[0], "ok") != 0;
}

int main(void) {
    sqlite3 *database;
    if (sqlite3_config(SQLITE_CONFIG_HEAP, heap, (int)sizeof heap, 32) || sqlite3_open(":memory:", &database)) return 1;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < sizeof statements / sizeof *statements; i++) {
            if (sqlite3_exec(database, statements[i], take_row, NULL, NULL) == SQLITE_OK) continue;
            printf("sqlite: %s: %s\n", statements[i], sqlite3_errmsg(database));
            return 2;
        }
    }
    printf("sqlite: %u rows, hash %08x\n", (unsigned)rows, (unsigned)hash);
    return sqlite3_close(database);
}
