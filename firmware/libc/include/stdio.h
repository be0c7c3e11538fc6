#ifndef _STDIO_H
#define _STDIO_H

#include <stddef.h>
#include <sys/cdefs.h>

#define EOF (-1)
#define BUFSIZ 256
#define FOPEN_MAX 16
#define FILENAME_MAX 1024
#define L_tmpnam 16
#define TMP_MAX 4096
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
#define _IOFBF 0
#define _IOLBF 1
#define _IONBF 2

typedef struct __stream FILE;
typedef long fpos_t;

__BEGIN_DECLS

extern FILE *const stdin, *const stdout, *const stderr;
#define stdin stdin
#define stdout stdout
#define stderr stderr

#define __PRINTF(format, first) __attribute__((__format__(__printf__, format, first)))
int printf(const char *__restrict, ...) __PRINTF(1, 2);
int fprintf(FILE *__restrict, const char *__restrict, ...) __PRINTF(2, 3);
int sprintf(char *__restrict, const char *__restrict, ...) __PRINTF(2, 3);
int snprintf(char *__restrict, size_t, const char *__restrict, ...) __PRINTF(3, 4);
int vprintf(const char *__restrict, __builtin_va_list) __PRINTF(1, 0);
int vfprintf(FILE *__restrict, const char *__restrict, __builtin_va_list) __PRINTF(2, 0);
int vsprintf(char *__restrict, const char *__restrict, __builtin_va_list) __PRINTF(2, 0);
int vsnprintf(char *__restrict, size_t, const char *__restrict, __builtin_va_list) __PRINTF(3, 0);
int iprintf(const char *, ...) __PRINTF(1, 2);
int siprintf(char *, const char *, ...) __PRINTF(2, 3);
int sniprintf(char *, size_t, const char *, ...) __PRINTF(3, 4);

#define __SCANF(format, first) __attribute__((__format__(__scanf__, format, first)))
int scanf(const char *__restrict, ...) __SCANF(1, 2);
int fscanf(FILE *__restrict, const char *__restrict, ...) __SCANF(2, 3);
int sscanf(const char *__restrict, const char *__restrict, ...) __SCANF(2, 3);
int vscanf(const char *__restrict, __builtin_va_list) __SCANF(1, 0);
int vfscanf(FILE *__restrict, const char *__restrict, __builtin_va_list) __SCANF(2, 0);
int vsscanf(const char *__restrict, const char *__restrict, __builtin_va_list) __SCANF(2, 0);

int putchar(int);
int putc(int, FILE *);
int fputc(int, FILE *);
int puts(const char *);
int fputs(const char *__restrict, FILE *__restrict);
size_t fwrite(const void *__restrict, size_t, size_t, FILE *__restrict);
int fflush(FILE *);
void setbuf(FILE *__restrict, char *__restrict);
int setvbuf(FILE *__restrict, char *__restrict, int, size_t);

int getchar(void);
int getc(FILE *);
int fgetc(FILE *);
char *fgets(char *__restrict, int, FILE *__restrict);
size_t fread(void *__restrict, size_t, size_t, FILE *__restrict);
int ungetc(int, FILE *);

FILE *fopen(const char *__restrict, const char *__restrict);
FILE *freopen(const char *__restrict, const char *__restrict, FILE *__restrict);
FILE *fdopen(int, const char *);
FILE *tmpfile(void);
char *tmpnam(char *);
int fclose(FILE *);
int fileno(FILE *);
int remove(const char *);
int rename(const char *, const char *);

int fseek(FILE *, long, int);
long ftell(FILE *);
void rewind(FILE *);
int fgetpos(FILE *__restrict, fpos_t *__restrict);
int fsetpos(FILE *, const fpos_t *);
int feof(FILE *);
int ferror(FILE *);
void clearerr(FILE *);
void perror(const char *);

#if defined __POSIX_NAMES || !defined __STRICT_ANSI__
typedef int ssize_t;
#endif

#ifdef __POSIX_NAMES
ssize_t getdelim(char **__restrict, size_t *__restrict, int, FILE *__restrict);
ssize_t getline(char **__restrict, size_t *__restrict, FILE *__restrict);
#endif

__END_DECLS

#endif
