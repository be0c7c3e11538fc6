//! Real programs: they print what GCC's builds do, and a build always gives the same bytes.

use tickrv_testkit::{Program, Runtime, Target, oracles, programs, sandbox, thorough};

use crate::{build, check_all, output_of};

const SCRIPT: &str = r#"
    local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end
    local function count(node) return 1 + (node[1] and count(node[1]) + count(node[2]) or 0) end
    local squares = coroutine.wrap(function() for i = 1, math.huge do coroutine.yield(i * i) end end)
    local words = {}
    for i = 1, 300 do words[i] = ('%x:%5.2f'):format(squares() % 1009, i / 7) end
    table.sort(words, function(a, b) return a > b end)
    print(count(tree(8)), words[1], words[300], (table.concat(words):gsub('%d+%.', '')):len())
    print(math.mininteger // -1, -7 // 2, -7 % 3, 1 << 62, 2 ^ 0.5, 1e308 * 10, math.tointeger(2 ^ 53), tonumber('0x.8p1'))
    print(string.unpack('<i3dz', string.pack('<i3dz', -5, 0.1, 'end')))
    print(pcall(function() return setmetatable({}, {__index = function(_, key) error(key .. '!', 0) end}).absent end))
    print(load('local a, b = ... goto done ::done:: return a .. b')(utf8.char(228), 1), collectgarbage())
"#;

fn arguments(program: &Program, settings: &str) -> Vec<String> {
    let sources = program.sources.iter().map(|source| source.display().to_string());
    settings
        .split(' ')
        .chain(["-w", "--libc", "picolibc"])
        .map(String::from)
        .chain(program.flags())
        .chain(sources)
        .collect()
}

#[test]
fn programs_print_what_gccs_builds_do() {
    let mut cases = vec![(programs::lua(SCRIPT), "-O2")];
    let others = programs::all().into_iter().filter(|program| program.name != "lua");
    cases.extend(others.map(|program| (program, "-O2")));
    let targets =
        ["-O2 -march=rv32imafdc", "-O2 -march=rv32emc", "-O2 -march=rv32im_zfinx", "-Os -march=rv32im_zca_zcb_zcmp"];
    if thorough() {
        let settings = [["-O0 -g", "-Os -march=rv32imac", "-O3 -flto", "-O2 -march=rv32i"], targets];
        let others = cases.iter().flat_map(|case| settings.as_flattened().iter().map(|&other| (case.0.clone(), other)));
        cases = others.chain(cases.clone()).collect();
    } else {
        cases.extend(targets.map(|target| (programs::lua(SCRIPT), target)));
    }
    agree_with_gcc(cases);
}

#[test]
fn libraries_print_what_gccs_builds_do() {
    let settings = ["-O2", "-Os", "-O0", "-O2 -flto"];
    let cases = if thorough() {
        programs::libraries().iter().flat_map(|program| settings.map(|it| (program.clone(), it))).collect()
    } else {
        settings.map(|it| (programs::littlefs(4), it)).into_iter().chain([(programs::bzip2(2), "-O2")]).collect()
    };
    agree_with_gcc(cases);
}

fn agree_with_gcc(cases: Vec<(Program, &str)>) {
    check_all(cases, |(program, settings)| {
        let reference = program.build(&Target::guest("rv32imf", Runtime::User), &["-O0", "-w"]);
        let expected = oracles::qemu_user(&reference).succeed().stdout();
        match output_of(&sandbox!(), "builtin", arguments(&program, settings))? {
            ours if ours == expected => Ok(()),
            ours => Err(format!("{} {settings} printed:\n{ours}\nand not:\n{expected}", program.name)),
        }
    });
}

#[test]
fn a_build_gives_the_same_bytes_each_time() {
    let sandbox = sandbox!();
    for settings in ["-O2 -g", "-Os -flto"] {
        let [first, second] = [(); 2].map(|()| {
            build(&sandbox, "builtin", arguments(&programs::coremark(1), settings)).assert_success();
            sandbox.read("a.out")
        });
        assert!(first == second, "{settings}");
    }
}
