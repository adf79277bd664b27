"""Open files agree with memory after a rollback or an undo."""

import fcntl
import gzip
import subprocess
import sys

import pytest

HEADERS = "#include <fcntl.h>\n#include <sys/file.h>\n#include <sys/mman.h>\n#include <unistd.h>\n"
LOCKS = {
    "flock": "flock(fd, LOCK_EX)",
    "fcntl": "fcntl(fd, F_SETLK, &range)",
    "ofd": "fcntl(fd, F_OFD_SETLK, &range)",
}
OPEN = f"""{HEADERS}int fd = open("locked", O_RDWR | O_CREAT, 0600);
struct flock range{{F_WRLCK, SEEK_SET, 10, 5}};
"""
MAP = "void* mapped = mmap(nullptr, 1, PROT_READ, MAP_SHARED, fd, 0);"


def is_locked(path, kind, byte=12):
    with open(path, "r+") as file:
        try:
            if kind == "flock":
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            else:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
        except OSError:
            return True
    return False


@pytest.mark.parametrize("mapping", ["", MAP], ids=["plain", "mapped"])
@pytest.mark.parametrize("kind", LOCKS)
def test_locks_are_as_memory_has_them(run, tmp_path, kind, mapping):
    path = tmp_path / "locked"
    run(OPEN + mapping)
    run.fails(f"{LOCKS[kind]}; abort();")
    assert not is_locked(path, kind)
    run(f"assert({LOCKS[kind]} == 0);")
    for lost in ("abort();", "close(fd); abort();"):
        assert not run.attempt(lost).said
        assert is_locked(path, kind)
        assert kind == "flock" or not (is_locked(path, kind, 9) or is_locked(path, kind, 15))
    run(f"close(fd); {'munmap(mapped, 1);' * bool(mapping)}")
    assert not is_locked(path, kind)
    run("%undo")
    assert is_locked(path, kind)


def test_a_lock_is_free_as_soon_as_a_library_closes_its_file(run):
    run(f"#include <sys/syscall.h>\n{OPEN}flock(fd, LOCK_EX);")
    again = 'syscall(SYS_close, fd);\nflock(open("locked", O_RDWR), LOCK_EX | LOCK_NB)'
    assert run(again).result == "(int) 0"


def test_a_file_whose_lock_was_taken_meanwhile_is_sealed(run, tmp_path):
    run(OPEN + "flock(fd, LOCK_EX);")
    run("flock(fd, LOCK_UN);")
    with open(tmp_path / "locked") as other:
        fcntl.flock(other, fcntl.LOCK_EX)
        assert "locked could not be opened or locked again" in run("%undo").said
    assert run('write(fd, "x", 1)').result == "(long) -1"


def test_a_program_that_a_cell_has_just_closed_can_run(run):
    run('std::ofstream script("hello"); script << "#!/bin/sh\\necho hi\\n";')
    assert run('script.close(); system("chmod +x hello && ./hello");').stdout == "hi\n"


def test_duplicates_still_share_a_position_and_others_still_do_not(run, tmp_path):
    (tmp_path / "letters").write_text("abcdefgh")
    run(f"""{HEADERS}int a = open("letters", O_RDONLY), b = dup(a), c = open("letters", O_RDONLY);
        void next(int fd) {{ char letter; read(fd, &letter, 1); putchar(letter); }}""")
    run.fails("next(a); next(c); abort();")
    assert run("next(a); next(b); next(c); next(a);").stdout == "abac"


def test_files_with_no_name_folders_and_redirected_input_go_back(run, tmp_path):
    (tmp_path / "folder").mkdir()
    for number in range(2000):
        (tmp_path / f"folder/{number:040}").touch()
    (tmp_path / "numbers").write_text("1\n" * 10_000)
    run("""#include <dirent.h>
        FILE* nameless = tmpfile(); fputs("kept", nameless); rewind(nameless);
        DIR* folder = opendir("folder"); readdir(folder);
        freopen("numbers", "r", stdin);
        void rest() {
            int letters = 0, entries = 0, sum = 0;
            while (fgetc(nameless) != EOF) ++letters;
            while (readdir(folder)) ++entries;
            for (int n; std::cin >> n;) sum += n;
            printf("%d %d %d", letters, entries, sum);
        }""")
    run.fails("rest(); abort();")
    assert run("rest();").stdout == "4 2001 10000"


@pytest.mark.parametrize(
    "cell",
    [
        'std::ofstream out("f"); out << "text";',
        'std::fstream out("f", std::ios::in | std::ios::out | std::ios::trunc); out << "text";',
        'std::wofstream out("f"); out << L"text";',
        'FILE* out = fopen("f", "a"); fputs("text", out);',
        'std::ofstream out("f"); out << "text"; throw 1;',
        'std::ofstream a("f"), b("g"); a << "text"; a.swap(b);',
        'std::ofstream a; a = std::ofstream("f"); a << "text";',
        'std::vector<std::ofstream> v; v.emplace_back("f") << "text"; v.resize(9);',
    ],
)
def test_text_is_in_its_file_when_the_cell_ends_and_only_once(run, tmp_path, cell):
    run.attempt(cell)
    assert (tmp_path / "f").read_text() == "text"
    run.fails("abort();")
    run("%reset")
    assert (tmp_path / "f").read_text() == "text"


def test_a_stream_cannot_tell_that_it_was_flushed(run, tmp_path):
    run('std::fstream f("f", std::ios::in | std::ios::out | std::ios::trunc); f << "abc";')
    assert run('f << "de"; long(f.tellp())').result == "(long) 5"
    run("f << std::string(20'000, 'x') << \"yz\";")
    run("f.seekp(1); f << 'B';")
    assert run("char(f.get())").result == "(char) 'c'"
    assert (tmp_path / "f").read_text() == "aBcde" + "x" * 20_000 + "yz"


def test_a_stream_that_a_thread_writes_is_flushed_and_loses_nothing(run, tmp_path):
    run("""std::ofstream log_file("log");
        std::jthread writer([](std::stop_token stop) {
            for (int i = 0; !stop.stop_requested(); ++i) {
                log_file << i << '\\n';
                if (i % 300 == 0) std::this_thread::sleep_for(std::chrono::microseconds(50));
            }
        });
        std::ofstream mine("mine"); mine << "at once";""")
    assert (tmp_path / "mine").read_text() == "at once"
    for _ in range(40):
        run("0;")
    run("writer = {}; log_file.close();")
    numbers = (tmp_path / "log").read_text().split()
    assert numbers == list(map(str, range(len(numbers))))


def test_a_full_disk_still_fails_the_programs_own_close(run):
    run('std::ofstream out("/dev/full"); out << 1; FILE* f = fopen("/dev/full", "w"); putc(1, f);')
    assert run('out.close(); printf("%d %d", out.fail(), fclose(f));').stdout == "1 -1"


def test_a_pipe_that_nobody_reads_does_not_hold_up_the_cell(run):
    run(f"""{HEADERS}int ends[2]; pipe(ends); close(ends[0]);
        FILE* dead = fdopen(ends[1], "w"); fputs("x", dead);
        int full[2]; pipe(full); fcntl(full[1], F_SETPIPE_SZ, 4096);
        write(full[1], std::string(4096, 'x').data(), 4096);
        FILE* stuck = fdopen(full[1], "w"); fputs("x", stuck);""")
    run("#include <stdio_ext.h>\n__fpurge(dead); __fpurge(stuck);")


def test_text_goes_on_after_what_the_lost_cell_wrote(run, tmp_path):
    run('FILE* f = fopen("rows.csv", "w"); fseek(f, 0, SEEK_SET); fputs("a\\n", f);')
    assert "rows.csv stays" in run.attempt('fputs("lost\\n", f); fflush(f); abort();').said
    assert run('fputs("b\\n", f); ftell(f)').result == "(long) 9"
    assert (tmp_path / "rows.csv").read_text() == "a\nlost\nb\n"


@pytest.mark.parametrize(
    ("mode", "lost"),
    [
        ("O_RDWR", 'pwrite(fd, "X", 1, 0)'),
        ("O_WRONLY", "ftruncate(fd, 1)"),
        ("O_WRONLY | O_APPEND", 'write(fd, "\\0\\1", 2)'),
        ("O_WRONLY", 'link("data", "copy"), unlink("copy"), unlink("data")'),
    ],
)
def test_a_file_that_memory_may_describe_is_sealed_once_changed(run, mode, lost):
    run(f'{HEADERS}int fd = open("data", {mode} | O_CREAT, 0600); write(fd, "abc", 3);')
    assert not run.attempt("abort();").said
    assert run('write(fd, "d", 1)').result == "(long) 1"
    assert "data has changed" in run.attempt(f"{lost}; abort();").said
    assert not run.attempt("abort();").said
    assert run('write(fd, "e", 1)').result == "(long) -1"
    assert run("close(fd)").result == "(int) 0"


def test_a_compressed_file_is_cut_short_and_never_garbled(run, tmp_path):
    run("""#include <zlib.h>
        gzFile gz = gzopen("rows.gz", "w");
        int row(const char* text) { gzputs(gz, text); return gzflush(gz, Z_FINISH); }
        row("a");""")
    run.fails('row("b"); abort();')
    assert run('row("c") == Z_OK').result == "(bool) false"
    assert gzip.decompress((tmp_path / "rows.gz").read_bytes()) == b"ab"


@pytest.mark.parametrize("journal", ["delete", "wal"])
@pytest.mark.parametrize("then", ["commit", "rollback"])
def test_a_transaction_that_the_lost_cell_spilled_to_disk(run, tmp_path, journal, then):
    run(f"""#include <sqlite3.h>
        sqlite3* db; sqlite3_open("d.db", &db);
        int q(const char* sql) {{ return sqlite3_exec(db, sql, 0, 0, 0); }}
        void add() {{
            for (int i = 0; i < 500; ++i) assert(!q("insert into t values(randomblob(500))"));
        }}
        q("pragma journal_mode={journal}; pragma synchronous=off; pragma cache_size=5;"
          "create table t(x primary key); begin");
        add();
        q("commit; begin; insert into t values(1)");""")
    assert "open" in run.attempt("add(); abort();").said
    run(f'q("{then}"); sqlite3_close(db); sqlite3_open("d.db", &db);')
    run('q("begin"); add(); q("commit");')
    check = (
        "import sqlite3; d = sqlite3.connect('d.db');"
        "print(*d.execute('pragma integrity_check').fetchone(),"
        " *d.execute('select count(*) from t').fetchone())"
    )
    seen = subprocess.check_output([sys.executable, "-c", check], cwd=tmp_path, text=True)
    assert seen == "ok 1000\n"
