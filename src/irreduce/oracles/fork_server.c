/* Preloaded into a compiler, this stops it just before main(), and runs main() in a fork for each
   request. A call then skips loading and relocating LLVM, and is otherwise the user's own: the same
   program, arguments and stack frames.

   It is a server as process.py describes them. A request is the directory to run in, or empty for
   a greeting. The reply is the exit status, or minus the signal's number, in two bytes. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REQUESTS = 3, REPLIES = 4, HEADER_BYTES = 8, LOOKUPS = 4093 };

typedef int Main(int, char **, char **);
typedef int Start(Main *, int, char **, void *, void *, void *, void *);

typedef struct {
  const void *address;
  Dl_info found;
} Lookup;

static Main *real_main;
static Lookup *lookups; /* Shared by all the children. */
static struct link_map *last_library;

/* LLVM names each frame of a crash with this, which reads all of libLLVM's symbols each time: most
   of what a short call costs. The answers hold in every child that has loaded nothing more. */
int dladdr(const void *address, Dl_info *found) {
  Lookup *slot = lookups && !last_library->l_next ? lookups + (size_t)address % LOOKUPS : NULL;
  if (slot && slot->address == address) return *found = slot->found, 1;
  int is_found = ((typeof(dladdr) *)dlsym(RTLD_NEXT, "dladdr"))(address, found);
  if (slot && is_found && !slot->address) slot->found = *found, slot->address = address;
  return is_found;
}

static void share_lookups(void) {
  for (last_library = dlopen(NULL, RTLD_NOW); last_library->l_next;)
    last_library = last_library->l_next;
  void *shared = mmap(NULL, LOOKUPS * sizeof(Lookup), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  lookups = shared == MAP_FAILED ? NULL : shared;
}

static void receive(void *into, size_t size) {
  for (char *at = into; size;) {
    ssize_t got = read(REQUESTS, at, size);
    if (got <= 0) _exit(0);
    at += got, size -= got;
  }
}

static void reply(int status) {
  unsigned char message[HEADER_BYTES + 2] = {2, [HEADER_BYTES] = status, status >> 8};
  if (write(REPLIES, message, sizeof message) < 0) _exit(1);
}

/* Those of -load and -load-pass-plugin. The compiler will find them loaded, or report why not. */
static void load_plugins(char **argv) {
  for (; *argv; argv++) {
    const char *name = *argv + strspn(*argv, "-"), *end = strchrnul(name, '=');
    size_t length = end - name;
    int loads = (length == 4 || length == 16) && !strncmp(name, "load-pass-plugin", length);
    if (loads && name != *argv) dlopen(*end ? end + 1 : argv[1], RTLD_NOW | RTLD_GLOBAL);
  }
}

/* Returns only in a child. */
static __attribute__((noinline)) void serve(char **argv) {
  unsetenv("LD_PRELOAD");
  load_plugins(argv);
  share_lookups();
  for (;;) {
    unsigned char header[HEADER_BYTES];
    char directory[PATH_MAX] = "";
    receive(header, sizeof header);
    size_t length = header[0] | header[1] << 8;
    if (length >= sizeof directory) _exit(1);
    receive(directory, length);
    int status = 0;
    if (length) {
      pid_t child = fork();
      if (!child) {
        close(REQUESTS), close(REPLIES);
        if (chdir(directory)) _exit(126); /* Each call has a fresh view of it. */
        return;
      }
      if (child < 0 || waitpid(child, &status, 0) < 0) _exit(1);
    }
    reply(WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status));
  }
}

static int serving_main(int argc, char **argv, char **environment) {
  serve(argv);
  return real_main(argc, argv, environment); /* A tail call, so a backtrace does not show us. */
}

int __libc_start_main(Main *main, int argc, char **argv, void *a, void *b, void *c, void *d) {
  real_main = main;
  return ((Start *)dlsym(RTLD_NEXT, "__libc_start_main"))(serving_main, argc, argv, a, b, c, d);
}
