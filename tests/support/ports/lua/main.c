// Runs one embedded Lua script. It has its own allocator, so that every target does the same work.
#include <stdio.h>
#include <string.h>

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"

extern const unsigned char script[];

union block {
    union block *next;
    double alignment;
    char smallest[16];
};

static union block arena[(8 << 20) / sizeof(union block)];
static size_t blocks_used;
// List n holds free runs of 2^n blocks.
static union block *free_runs[32];

static int size_class(size_t bytes) {
    int size = 0;
    while (sizeof(union block) << size < bytes) size++;
    return size;
}

static void *take(int size) {
    union block *run = free_runs[size];
    size_t blocks = (size_t)1 << size;
    if (run) {
        free_runs[size] = run->next;
    } else if (blocks <= sizeof arena / sizeof *arena - blocks_used) {
        run = arena + blocks_used;
        blocks_used += blocks;
    }
    return run;
}

static void *reallocate(void *unused, void *old, size_t old_bytes, size_t bytes) {
    (void)unused;
    if (bytes > sizeof arena) return NULL;
    if (old && bytes && size_class(old_bytes) == size_class(bytes)) return old;
    void *fresh = bytes ? take(size_class(bytes)) : NULL;
    if (old && (fresh || !bytes)) {
        if (fresh) memcpy(fresh, old, old_bytes < bytes ? old_bytes : bytes);
        ((union block *)old)->next = free_runs[size_class(old_bytes)];
        free_runs[size_class(old_bytes)] = old;
    }
    return fresh;
}

int main(void) {
    static const luaL_Reg libraries[] = {
        {LUA_GNAME, luaopen_base},        {LUA_COLIBNAME, luaopen_coroutine}, {LUA_TABLIBNAME, luaopen_table},
        {LUA_STRLIBNAME, luaopen_string}, {LUA_MATHLIBNAME, luaopen_math},    {LUA_UTF8LIBNAME, luaopen_utf8},
    };
    lua_State *lua = lua_newstate(reallocate, NULL);
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        luaL_requiref(lua, libraries[i].name, libraries[i].func, 1);
        lua_pop(lua, 1);
    }
    int failed = luaL_dostring(lua, (const char *)script);
    if (failed) puts(lua_tostring(lua, -1));
    return failed;
}
