/* What relay.c sends to server.c. */

#include <sys/socket.h>

enum { DESCRIPTORS = 4 }; /* The three streams, and the directory. */

typedef struct {
  size_t arguments, settings, bytes; /* The strings that follow, each ending in a zero. */
} Start;

typedef union {
  struct cmsghdr header;
  char bytes[CMSG_SPACE(DESCRIPTORS * sizeof(int))];
} Control;
