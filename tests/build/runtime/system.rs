//! Streams, clocks, and the system calls that a program may define as it would for newlib.

use tickrv_testkit::{Outcome, Sandbox, sandbox};

use crate::{HELLO, TOOLCHAINS, build, tickrv};

fn run(sandbox: &Sandbox, source: &str, options: &str, input: &str) -> Outcome {
    sandbox.write("a.c", source);
    build(sandbox, "-Wall -O2 a.c");
    sandbox
        .command(tickrv_testkit::tickrv_path!())
        .arg("run")
        .args(options.split_whitespace())
        .arg("a.out")
        .stdin(input)
        .run()
}

#[test]
fn standard_input_is_scanned_to_its_end() {
    let source = r#"
        #include <stdio.h>
        int main(void) {
            double value, sum = 0;
            int count = 0;
            while (scanf("%lf,", &value) == 1) sum += value, count++;
            printf("%d %g %d %d", count, sum, feof(stdin), getchar());
        }"#;
    let sandbox = sandbox!();
    run(&sandbox, source, "", "1.5, 2e1,\r\n-0x1p-1\n").assert_stdout("3 21 1 -1");
    run(&sandbox, source, "", "1,x").assert_stdout("1 1 0 120");
}

#[test]
fn standard_streams_can_be_reopened_and_a_crash_loses_nothing() {
    let source = r#"
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) {
            int a, b;
            if (!freopen("in.txt", "r", stdin) || !freopen("out.txt", "w", stdout)) return perror("in.txt"), 1;
            scanf("%d%d", &a, &b), printf("%d", a + b), puts("!"), fputs("console", stderr);
            abort();
        }"#;
    let sandbox = sandbox!();
    sandbox.write("in.txt", "20 22");
    run(&sandbox, source, "", "").assert_status(1).assert_stdout("in.txt: Permission denied\n");
    run(&sandbox, source, "--allow-dir .", "").assert_status(134).assert_stdout("console");
    assert_eq!(sandbox.read("out.txt"), b"42!\n");
}

#[test]
fn clocks_follow_simulated_time() {
    let source = r#"
        #include <signal.h>
        #include <stdio.h>
        #include <time.h>
        #include <unistd.h>
        int main(void) {
            clock_t start = clock();
            usleep(30000);
            long milliseconds = (clock() - start) / (CLOCKS_PER_SEC / 1000);
            time_t now = time(NULL);
            printf("%ld %s", milliseconds, ctime(&now));
            raise(SIGTERM);
        }"#;
    run(&sandbox!(), source, "", "").assert_status(143).assert_stdout("30 Thu Jan  1 00:00:00 1970\n");
}

#[test]
fn getopt_and_the_string_functions_of_bsd_agree_with_the_host() {
    let source = r#"
        #include <stdio.h>
        #include <string.h>
        #include <strings.h>
        #include <unistd.h>
        int main(void) {
            char *words[] = {"name", "-ab1", "-b", "2", "-xa", "--", "-a", "-b", 0}, list[] = "a,,b", *rest = list;
            for (int count = 8, letter; count > 0; count -= 5, optind = 1) {
                while ((letter = getopt(count, words, ":ab:")) != -1) {
                    printf("%c %d %s\n", letter, optind, letter == 'b' ? optarg : "");
                }
                printf("%d\n", optind);
            }
            for (char *word; (word = strsep(&rest, ","));) printf("<%s> %d %s", word, ffs(40), rindex("abab", 'a'));
        }"#;
    let sandbox = sandbox!();
    let ours = run(&sandbox, source, "", "");
    sandbox.command("cc").args(["a.c", "-o", "host"]).succeed();
    ours.assert_stdout(&sandbox.command(sandbox.path("host")).succeed().stdout());
}

/// As chip vendors' `syscalls.c` files are written.
const PORT: &str = r#"
    #include <errno.h>
    #include <newlib.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <reent.h>
    #include <sys/stat.h>
    #include <sys/time.h>
    #include <sys/times.h>
    #include <sys/types.h>
    #include <time.h>
    #include <unistd.h>
    #undef errno
    extern int errno;
    void __console_write(const char *, size_t), __libc_fini_array(void);
    static char heap[1000] __aligned(8), *end = heap;
    __used static struct _reent thread = _REENT_INIT(thread);
    _Static_assert(__NEWLIB__ >= 3, "");
    int _write(int file, char *bytes, int count) {
        __console_write(file == STDERR_FILENO ? "<" : "[", 1), __console_write(bytes, count);
        return count;
    }
    int _read(int file, char *bytes, int count) { return *bytes = 'k', 1; }
    int _fstat(int file, struct stat *status) { return status->st_mode = S_IFCHR, 0; }
    caddr_t _sbrk(int more) { return more > heap + sizeof heap - end ? errno = ENOMEM, (caddr_t)-1 : (end += more) - more; }
    clock_t _times(struct tms *times) { return *times = (struct tms){77}, 0; }
    __attribute__((destructor)) static void last(void) { putchar('.'); }
    int main(void) {
        atexit(__libc_fini_array);
        char *volatile small = malloc(600), *volatile large = malloc(600);
        printf("%d %d %c %d", small > heap && small < end, !large, getchar(), (int)clock());
        fputs("!", stderr);
    }"#;

#[test]
fn a_port_for_newlib_is_obeyed() {
    let sandbox = sandbox!();
    sandbox.write("port.c", PORT);
    for toolchain in TOOLCHAINS {
        build(&sandbox, &format!("--toolchain {toolchain} port.c"));
        tickrv(&sandbox, "run a.out").assert_success().assert_stdout("[1 1 k 77<![.");
    }
}

#[test]
fn malloc_and_sbrk_share_the_heap() {
    let source = "#include <stdlib.h>\n#include <unistd.h>\nint main(void) {\n\
        char *own = sbrk(100), *block = malloc(100), *after = sbrk(0);\n\
        return !(block >= own + 100 && after >= block + 100); }";
    run(&sandbox!(), source, "", "").assert_success();
}

#[test]
fn a_program_that_only_prints_links_no_stream() {
    let sandbox = sandbox!();
    sandbox.write("a.c", HELLO);
    build(&sandbox, "a.c");
    let symbols = sandbox.gnu("nm", ["a.out"]).stdout();
    assert!(symbols.contains(" printf\n") && !symbols.contains(" _write") && !symbols.contains("stdout"), "{symbols}");
}
