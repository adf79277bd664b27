"""The cells' allocator: correct code gets no report, and mistakes past its budgets are found."""

import subprocess

from livecxx.executor.messages import BlockState
from livecxx.kernel import Session
from support import Notebook, toolchain

CHURN = r"""#include <malloc.h>
struct Held { unsigned char* at; size_t size; unsigned char fill; };
std::mutex shelf_lock;
std::vector<Held> shelf(3000);
std::atomic<int> faults;

void churn(unsigned seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < 30000; ++round) {
        size_t size = random() % (1ul << (random() % 200 ? random() % 11 : random() % 23)) + 1;
        size_t place = random() % shelf.size(), align = 16;
        Held old, now{nullptr, size, (unsigned char)random()};
        { std::lock_guard guard(shelf_lock); old = std::exchange(shelf[place], {}); }
        auto holds = [](Held of, size_t n) {
            return !n || (of.at[0] == of.fill && of.at[n - 1] == of.fill);
        };
        faults += !holds(old, old.size);
        switch (random() % 4) {
        case 0:
            now.at = (unsigned char*)realloc(std::exchange(old.at, nullptr), size);
            faults += !holds({now.at, 0, old.fill}, std::min(size, old.size));
            break;
        case 1:
            now.at = (unsigned char*)calloc(size, 1);
            faults += !holds({now.at, 0, 0}, size);
            break;
        case 2:
            faults += posix_memalign((void**)&now.at, align <<= random() % 10, size);
            break;
        default:
            now.at = (unsigned char*)malloc(size);
        }
        faults += uintptr_t(now.at) % align || malloc_usable_size(now.at) < size;
        memset(now.at, now.fill, malloc_usable_size(now.at));
        free(old.at);
        { std::lock_guard guard(shelf_lock); old = std::exchange(shelf[place], now); }
        free(old.at);
    }
}"""

CROSSING = r"""#include <cstdlib>
#include <string>
#include <vector>
char* grow(char* block) { return (char*)realloc(block, 5000); }
void take(char* block, std::string* text) { free(block); delete text; }
std::string* give() { return new std::string(300, 'x'); }
void append(std::vector<int>& numbers) { numbers.push_back(7); }
"""
MANY = "std::vector<int*> many;\nfor (int i = 0; i < 50000; ++i) many.push_back(new int[4]{i});"


def test_threads_share_blocks_of_every_size_across_cells(run_checked):
    run = run_checked
    run(CHURN)
    run("std::thread behind(churn, 9);")
    run("{ std::jthread a(churn, 1), b(churn, 2); churn(3); }")
    outcome = run("behind.join(); for (Held each : shelf) free(each.at);\nfaults.load()")
    assert (outcome.result, outcome.said) == ("(int) 0", "")


def cross(run, folder):
    (folder / "crossing.cpp").write_text(CROSSING)
    build = [toolchain() / "bin/clang++", "-O2", "-shared", "-fPIC", "-fuse-ld=lld"]
    subprocess.run([*build, "crossing.cpp", "-o", "libcrossing.so"], cwd=folder, check=True)
    run("std::vector<int> numbers{1}; numbers.reserve(9);")
    run.session.load_library(folder / "libcrossing.so")
    outcome = run("""char* grow(char*); void take(char*, std::string*); std::string* give();
        void append(std::vector<int>&);
        take(grow(strdup("abc")), new std::string(200, 'y'));
        std::thread([text = give()] { delete text; }).join();
        char* line = (char*)malloc(1); size_t room = 1;
        FILE* file = fmemopen((void*)"a longer line", 13, "r");
        getline(&line, &room, file); fclose(file); free(line);
        append(numbers);
        numbers[1]""")
    assert outcome.result == "(int) 7"


def test_blocks_cross_between_cells_and_libraries(run_checked, tmp_path):
    cross(run_checked, tmp_path)


def test_blocks_cross_in_this_process_too(tmp_path):
    with Session(in_process=True) as session:
        run = Notebook(session)
        cross(run, tmp_path)
        assert "signed overflow" in run("int most = INT_MAX; most + 1").said


def test_a_request_that_cannot_be_met_fails_as_in_a_program(run_checked):
    outcome = run_checked("""volatile size_t vast = 1ul << 60;
        try { std::cout << (void*)new char[vast]; } catch (std::bad_alloc&) { std::cout << "no "; }
        std::cout << malloc(vast) << calloc(vast, vast) << (void*)new (std::nothrow) char[vast];""")
    assert (outcome.stdout, outcome.said) == ("no 000", "")


def test_pointer_idioms_that_are_correct(run_checked):
    outcome = run_checked("""struct Packet { int length; char body[1]; };
        auto* packet = (Packet*)malloc(sizeof(Packet) + 20);
        strcpy(packet->body, "more than one"); packet->body[12] = 'E';
        int* five = new int[5]{1, 2, 3, 4, 5}; int* end = &five[5]; int* middle = five + 2;
        char text[16] = "a"; sprintf(text + 1, "%d%d", end[-1], middle[-2]);
        snprintf(text + 3, 4, "%s", "truncated");
        std::cout << packet->body << text;""")
    assert outcome.stdout == "more than onEa51tru"


def test_a_function_of_the_users_is_not_taken_for_the_librarys(run):
    run('extern "C" char* stpcpy(char* to, const char*) noexcept { return to[0] = 33, to; }')
    assert run('char one[2]{}; stpcpy(one, "too long");\none').result == '(char[2]) "!"'


def test_programs_that_a_cell_starts_have_the_users_environment(run_checked):
    assert run_checked('system("echo [$LD_PRELOAD$ASAN_OPTIONS]");').stdout == "[]\n"


def test_past_the_budget_a_stray_write_is_found_when_the_cell_ends(run):
    run(MANY)
    run("delete[] many[30000];")
    for code, words in {
        "many[40000][4] = 1;": "past the end of a block of 16 bytes that was allocated at In[1]:2",
        "many[40000][-1] = 1;": "before the start of a block of 16 bytes",
        "for (int i = 0; i < 99; ++i) many[40000][i] = 1;": "past the end",
        "many[30000][1] = 1;": "to memory that was freed at In[2]:1",
    }.items():
        error = run.fails(code)
        assert words in error
        assert "%check full" in error
    assert "In[7]:1" in run.fails("delete[] many[30000];")
    assert run("many[30000]").result.endswith("<freed>")
    assert run("*many[40001]").result == "(int) 40001"


def test_a_printer_does_not_hide_a_stray_write(run):
    run(MANY)
    run('struct S {}; std::ostream& operator<<(std::ostream& out, S) { return out << "s"; }')
    assert "past the end" in run.fails("many[40000][4] = 1;\nS{}")


def test_damage_that_a_checkpoint_has_fails_one_cell_only(run):
    run("#include <unistd.h>\nchar* text = new char[5]; std::atomic<bool> done;")
    run("""std::thread([] {
        while (access("go", F_OK)) usleep(1000);
        char* volatile past = text + 5; *past = 1;
        fclose(fopen("done", "w"));
    }).detach();""")
    folder = run.session.config.folder
    (folder / "go").touch()
    while not (folder / "done").exists():
        pass
    run.session.checkpoints = False
    run.session.checkpoints = True
    assert "past the end" in run.fails("1;")
    assert run("2").result == "(int) 2"


def test_one_busy_line_leaves_the_others_their_budget(run):
    run("std::list<int> many(300000);\nint* p = new int(5);\ndelete p;")
    assert "In[2]:1" in run.fails("*p = 7;")


def test_guards_hold_once_their_pages_have_all_been_used(run):
    run("int *kept = new int[4]{7};\nint *volatile last;\nlong dirty = 0;")
    run("""void use_pages() {
        for (int i = 0; i < 8; ++i) {
            last = (int *)calloc(100000, sizeof(int));
            dirty += last[i] + last[99999];
            last[i] = last[99999] = 1;
            free(last);
        }
    }""")
    for _ in range(90):  # Each takes about 800 of the region's 65,536 pages.
        run("use_pages();")
    assert run("dirty + kept[0]").result == "(long) 7"
    assert "freed" in run.fails("*last")
    assert "past the end" in run.fails("last = kept + 4;\n*last")


def test_a_cell_may_lock_its_memory(run):
    run("#include <sys/mman.h>\nint *volatile held = new int(5);")
    assert "freed" in run.fails("if (mlock(held, 4)) throw errno;\ndelete held;\n*held")


def test_freed_memory_goes_back_to_the_system(run):
    run("""long resident() {
            long all, now; std::ifstream("/proc/self/statm") >> all >> now; return now / 256;
        }
        long before = resident();
        std::list<int> many(4'000'000);""")
    assert run("resident() - before > 150").result == "(bool) true"
    run("many.clear();")
    assert run("resident() - before < 30").result == "(bool) true"


def test_the_kernel_can_ask_about_a_block(run_checked):
    run = run_checked
    runner = run.session._runner
    address = int(run("char* p = new char[37];\n(void*)p").result.split()[-1], 16)
    block = runner.block_at(address + 36)
    assert (block.start, block.size, block.state) == (address, 37, BlockState.LIVE)
    assert runner.block_at(address + 37) is None
    run("delete[] p;")
    block = runner.block_at(address)
    assert block.state is BlockState.FREED


def test_the_allocator_names_its_mappings(run):
    outcome = run("""#include <dlfcn.h>
        struct Mapping { char* start; size_t size; int kind; } all[99];
        auto list = (size_t (*)(Mapping*, size_t))dlsym(RTLD_DEFAULT, "livecxx_heap_mappings");
        std::list<int> many(9000);
        char *small = new char, *large = new char[1 << 20];
        for (void* block : {(void*)small, (void*)&many.back(), (void*)large})
            for (auto each : std::span(all, list(all, 99)))
                if (block >= each.start && block < each.start + each.size)
                    std::cout << each.kind;""")
    assert outcome.stdout == "123"
