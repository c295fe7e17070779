/* Stands on PATH under a compiler's name, and has that compiler's fork server run in its place.

   Beside this program lie NAME.socket, where server.c listens, and NAME.real. It sends its streams
   and its directory, then its arguments and its environment, and ends as the compiler did. */

#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "relay.h"

static int send_descriptors(int server, Start start) {
  int descriptors[DESCRIPTORS] = {0, 1, 2, open(".", O_PATH | O_CLOEXEC)};
  Control control = {.header = {CMSG_LEN(sizeof descriptors), SOL_SOCKET, SCM_RIGHTS}};
  memcpy(CMSG_DATA(&control.header), descriptors, sizeof descriptors);
  struct iovec body = {&start, sizeof start};
  struct msghdr message = {NULL, 0, &body, 1, &control, sizeof control};
  return sendmsg(server, &message, MSG_NOSIGNAL) == sizeof start;
}

static void send_strings(FILE *server, char **strings) {
  for (; *strings; strings++) fwrite(*strings, 1, strlen(*strings) + 1, server);
}

int main(int argc, char **argv, char **environment) {
  char self[PATH_MAX] = "", real[PATH_MAX + 8];
  if (readlink("/proc/self/exe", self, sizeof self - 1) < 0) return 127;

  Start start = {.arguments = argc};
  for (char **string = argv; *string; string++) start.bytes += strlen(*string) + 1;
  for (char **string = environment; *string; string++)
    start.settings++, start.bytes += strlen(*string) + 1;

  struct sockaddr_un address = {AF_UNIX};
  size_t length = snprintf(address.sun_path, sizeof address.sun_path, "%s.socket", self);
  int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), status;
  if (length >= sizeof address.sun_path || connect(server, &address, sizeof address) ||
      !send_descriptors(server, start)) {
    snprintf(real, sizeof real, "%s.real", self);
    return execv(real, argv), 127;
  }
  FILE *stream = fdopen(server, "w");
  send_strings(stream, argv), send_strings(stream, environment);
  if (fflush(stream) || recv(server, &status, sizeof status, MSG_WAITALL) != sizeof status)
    return 126;
  if (WIFSIGNALED(status)) signal(WTERMSIG(status), SIG_DFL), raise(WTERMSIG(status));
  return WEXITSTATUS(status);
}
