#ifndef _STDIO_H
#define _STDIO_H

#include <stddef.h>

#define EOF (-1)
#define BUFSIZ 256
#define _IOFBF 0
#define _IOLBF 1
#define _IONBF 2

// All three streams are the console, unbuffered.
typedef struct __stream FILE;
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

// Only with `--libc picolibc`. They are declared so that the link can say so.
FILE *fopen(const char *__restrict, const char *__restrict);
int fclose(FILE *);
size_t fread(void *__restrict, size_t, size_t, FILE *__restrict);
int scanf(const char *__restrict, ...);
int fscanf(FILE *__restrict, const char *__restrict, ...);
int sscanf(const char *__restrict, const char *__restrict, ...);
void perror(const char *);

#endif
