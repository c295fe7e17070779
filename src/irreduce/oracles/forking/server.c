/* Preloaded into a program, this stops it just before main(), and runs main() in a fork for each
   request. A call then skips loading and relocating LLVM, and is otherwise the user's own: the same
   program, arguments and stack frames.

   With $IRREDUCE_SOCKET, the requests are those of relay.c. Otherwise they are irreduce's, as
   process.py describes them: the directory to run in, or nothing for a greeting. The reply to that
   is the exit status, or minus the signal's number, in two bytes. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "relay.h"

enum { REQUESTS = 3, REPLIES = 4, HEADER_BYTES = 8, LOOKUPS = 4093 };
#define CHILDREN "/proc/thread-self/children"

typedef int Main(int, char **, char **);
typedef int StartMain(Main *, int, char **, void *, void *, void *, void *);

typedef struct {
  const void *address;
  Dl_info found;
  _Atomic char is_taken, is_known;
} Lookup;

static Main *real_main;
static int argument_count;
static char **arguments;
static Lookup *lookups; /* Shared by all the children. */
static struct link_map *last_library;

/* LLVM names each frame of a crash with this, which reads all of libLLVM's symbols each time: most
   of what a short call costs. The answers hold in every child that has loaded nothing more. */
int dladdr(const void *address, Dl_info *found) {
  Lookup *slot = lookups && !last_library->l_next ? lookups + (size_t)address % LOOKUPS : NULL;
  if (slot && slot->is_known && slot->address == address) return *found = slot->found, 1;
  int is_found = ((typeof(dladdr) *)dlsym(RTLD_NEXT, "dladdr"))(address, found);
  if (slot && is_found && !__atomic_exchange_n(&slot->is_taken, 1, __ATOMIC_SEQ_CST))
    slot->address = address, slot->found = *found, slot->is_known = 1;
  return is_found;
}

static void *shared_memory(size_t size) {
  void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return shared == MAP_FAILED ? NULL : shared;
}

static void share_lookups(void) {
  for (last_library = dlopen(NULL, RTLD_NOW); last_library->l_next;)
    last_library = last_library->l_next;
  lookups = shared_memory(LOOKUPS * sizeof(Lookup));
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

static void receive(int from, void *into, size_t size) {
  for (char *at = into; size;) {
    ssize_t got = read(from, at, size);
    if (got <= 0) _exit(0);
    at += got, size -= got;
  }
}

/* Whatever a call left running has become our child. */
static void end_orphans(pid_t spared) {
  for (int has_more = 1; has_more && waitpid(-1, NULL, WNOHANG) >= 0;) {
    FILE *children = fopen(CHILDREN, "r");
    if (!children) _exit(1); /* The supervisor then ends them. */
    has_more = spared <= 0;
    for (pid_t child; fscanf(children, "%d", &child) == 1;)
      if (child != spared) has_more = 1, kill(child, SIGKILL);
    fclose(children);
  }
}

static int idle(void *unused) {
  for (;;) syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
}

/* Unmapping LLVM is a quarter of a short call, and a process is not seen to end until that is done.
   A sibling that shares our memory puts it off until the reply has been sent. */
static pid_t start_holder(void) {
  static char stack[4096] __attribute__((aligned(16)));
  return clone(idle, stack + sizeof stack, CLONE_VM | CLONE_PARENT | SIGCHLD, NULL);
}

/* Where a child tells us its holder. None if /proc could not tell that one from the orphans. */
static pid_t *holder_slot(void) {
  char self[16] = "";
  if (readlink("/proc/self", self, sizeof self - 1) < 0 || atoi(self) != getpid()) return NULL;
  return access(CHILDREN, R_OK) ? NULL : shared_memory(sizeof(pid_t));
}

/* Returns only in a child. */
static void serve_irreduce(void) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  for (pid_t *slot = holder_slot();;) {
    unsigned char header[HEADER_BYTES];
    char directory[PATH_MAX] = "";
    receive(REQUESTS, header, sizeof header);
    size_t length = header[0] | header[1] << 8;
    if (length >= sizeof directory) _exit(1);
    receive(REQUESTS, directory, length);
    int status = 0;
    pid_t holder = 0;
    if (length) {
      pid_t child = fork();
      if (!child) {
        close(REQUESTS), close(REPLIES), setsid();
        if (slot) *slot = start_holder();
        if (chdir(directory)) _exit(126); /* Each call has a fresh view of it. */
        return;
      }
      if (child < 0 || waitpid(child, &status, 0) < 0) _exit(1);
      if (slot) holder = *slot, *slot = 0;
      end_orphans(holder);
    }
    status = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    unsigned char reply[HEADER_BYTES + 2] = {2, [HEADER_BYTES] = status, status >> 8};
    if (write(REPLIES, reply, sizeof reply) < 0) _exit(1);
    if (holder > 0 && !waitpid(holder, NULL, WNOHANG))
      kill(holder, SIGKILL), waitpid(holder, NULL, 0);
  }
}

/* Take on the relay's streams, directory, arguments and environment. */
static void become(int relay) {
  Start start;
  Control control;
  struct iovec body = {&start, sizeof start};
  struct msghdr message = {NULL, 0, &body, 1, &control, sizeof control};
  if (recvmsg(relay, &message, MSG_WAITALL) != sizeof start) _exit(126);
  int descriptors[DESCRIPTORS];
  memcpy(descriptors, CMSG_DATA(&control.header), sizeof descriptors);
  for (int i = 0; i < DESCRIPTORS; i++)
    if ((i < 3 ? dup2(descriptors[i], i) : fchdir(descriptors[i])) < 0 || close(descriptors[i]))
      _exit(126);
  char *text = malloc(start.bytes);
  receive(relay, text, start.bytes);
  argument_count = start.arguments;
  arguments = calloc(start.arguments + start.settings + 2, sizeof *arguments);
  environ = arguments + start.arguments + 1;
  for (size_t i = 0; i < start.arguments + start.settings; i++, text += strlen(text) + 1)
    arguments[i + (i >= start.arguments)] = text;
  close(relay);
}

/* Returns only in the compiler's process, which ends if the relay does, as under `timeout`. */
static void attend(int relay) {
  int alive[2], status;
  signal(SIGCHLD, SIG_DFL);
  pid_t child = pipe2(alive, O_CLOEXEC) ? -1 : fork();
  if (!child) return close(alive[0]), become(relay);
  if (child < 0) _exit(1);
  close(alive[1]);
  struct pollfd ends[] = {{relay, POLLRDHUP}, {alive[0], POLLIN}};
  if (poll(ends, 2, -1) < 0 || ends[0].revents) kill(child, SIGKILL);
  waitpid(child, &status, 0);
  _exit(send(relay, &status, sizeof status, MSG_NOSIGNAL) < 0);
}

/* Returns only in a child. The process that was started exits as soon as this is listening. */
static void serve_relays(const char *path) {
  struct sockaddr_un address = {AF_UNIX};
  strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  unlink(path);
  if (strcmp(address.sun_path, path) || bind(listener, &address, sizeof address) ||
      listen(listener, SOMAXCONN) || fork())
    _exit(0);
  signal(SIGCHLD, SIG_IGN);
  for (int relay; (relay = accept(listener, NULL, NULL)) >= 0; close(relay))
    if (!fork()) return close(listener), attend(relay);
  _exit(1);
}

/* Its value. Bash has a getenv and an unsetenv of its own, which do not work before its main(). */
static const char *take_setting(const char *prefix) {
  const char *value = NULL;
  char **kept = environ;
  for (char **setting = environ; *setting; setting++)
    if (strncmp(*setting, prefix, strlen(prefix))) *kept++ = *setting;
    else value = *setting + strlen(prefix);
  *kept = NULL;
  return value;
}

static __attribute__((noinline)) void serve(void) {
  const char *path = take_setting("IRREDUCE_SOCKET=");
  take_setting("LD_PRELOAD=");
  load_plugins(arguments);
  share_lookups();
  path ? serve_relays(path) : serve_irreduce();
}

static int serving_main(int argc, char **argv, char **environment) {
  argument_count = argc, arguments = argv;
  serve();
  return real_main(argument_count, arguments, environ); /* A tail call: no backtrace shows us. */
}

int __libc_start_main(Main *main, int argc, char **argv, void *a, void *b, void *c, void *d) {
  real_main = main;
  return ((StartMain *)dlsym(RTLD_NEXT, "__libc_start_main"))(serving_main, argc, argv, a, b, c, d);
}
